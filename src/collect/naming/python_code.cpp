#include "collect/naming/python_code.h"

#include <cstring>

#include "unwind/python.h"

namespace fulcrum::collect {
namespace {

// Six bits to a byte, and the sign in the lowest.
int32_t signed_number_in(std::string_view bytes) {
    uint32_t number = 0;
    for (size_t i = 0; i < std::min<size_t>(bytes.size(), 5); ++i) {
        number |= (bytes[i] & 0x3fU) << 6 * i;
        if ((bytes[i] & 0x40) == 0) break;
    }
    return static_cast<int32_t>(number / 2) * (number % 2 != 0 ? -1 : 1);
}

// As CPython's locations.md has it. Only an entry's first byte has its top bit set.
std::vector<PythonFunction::LineRun> decode_lines(std::string_view table, uint32_t line) {
    enum Form : uint8_t { one_line = 10, no_columns = 13, long_form = 14 };
    std::vector<PythonFunction::LineRun> found = {{0, line}};
    uint32_t instruction = 0;
    for (size_t i = 0; i < table.size(); ++i) {
        if ((table[i] & 0x80) == 0) continue;
        const unsigned form = table[i] >> 3 & 0xf;
        if (form >= one_line && form < no_columns) line += form - one_line;
        if (form == no_columns || form == long_form) line += signed_number_in(table.substr(i + 1));
        // A module begins on line 0.
        if (line != found.back().line && line != 0) found.push_back({instruction, line});
        instruction += (table[i] & 7) + 1;
    }
    // A very long table comes cut short, and then only the function is known.
    found.push_back({instruction, found.front().line});
    return found;
}

}  // namespace

std::optional<PythonFunction> PythonFunction::parse(std::span<const std::byte> bytes) {
    unwind::PythonCode code;
    if (bytes.size() > sizeof code) return std::nullopt;
    std::memcpy(static_cast<void*>(&code), bytes.data(), bytes.size());
    if (code.size() != bytes.size()) return std::nullopt;
    return PythonFunction{code.key(),
                          0,
                          std::string(code.name()),
                          std::string(code.file()),
                          code.first_line,
                          decode_lines(code.lines(), code.first_line)};
}

uint32_t PythonFunction::line_at(uint32_t instruction) const {
    return std::prev(std::ranges::upper_bound(lines, instruction, {}, &LineRun::start))->line;
}

}  // namespace fulcrum::collect
