#include "binary/jit_dump.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace fulcrum::binary {
namespace {

// In place of a file's name, it stands for the last one again.
constexpr std::string_view same_file = "\xff";

std::string take_text(unwind::Cursor& in) {
    std::string text;
    for (char letter = 0; (letter = in.fixed<char>()) != '\0';) text += letter;
    return text;
}

// Node.js 18 and 20 write a file's name after they have freed it, so this many bytes may be anything, zeros included.
constexpr size_t spoiled = 16;

// It ends at the zero that the next line's address follows, or else at the record's padding.
std::string take_freed_name(unwind::Cursor& in, uint64_t code_start) {
    constexpr uint64_t longest_code = 16 << 20;
    const auto is_at_next_line = [&](unwind::Cursor ahead) {
        return ahead.fixed<uint64_t>() - code_start < longest_code;
    };
    std::string name = take_text(in);
    while (name.size() < spoiled && in.more() && !is_at_next_line(in)) name += '\0' + take_text(in);
    name.erase(name.find_last_not_of('\0') + 1);
    return name;
}

bool are_same_but_for_spoiled(std::string_view one, std::string_view other) {
    return one.size() == other.size() && other.ends_with(one.substr(std::min(one.size(), spoiled)));
}

}  // namespace

bool JitDump::read_header() {
    constexpr uint32_t magic = 0x4a695444;
    constexpr uint32_t padding_of_v8 = 0xdeadbeef;
    std::array<uint32_t, 10> header = {};
    if (pread(file_.get(), header.data(), sizeof header, 0) != sizeof header || header[0] != magic) return false;
    offset_ = std::max<uint64_t>(header[2], sizeof header);
    is_from_v8_ = header[4] == padding_of_v8;
    return true;
}

void JitDump::read_new_records() {
    enum Kind : uint8_t { load, move, debug_info };
    // What follows a name is machine code, which is not needed.
    constexpr size_t longest_load = 4096;
    constexpr size_t longest_record = 16 << 20;
    struct stat status = {};
    if ((offset_ == 0 && !read_header()) || fstat(file_.get(), &status) != 0) return;
    struct {
        uint32_t kind;
        uint32_t size;
        uint64_t time;
    } header = {};
    std::vector<uint8_t> body;
    while (pread(file_.get(), &header, sizeof header, static_cast<off_t>(offset_)) == sizeof header &&
           header.size >= sizeof header && offset_ + header.size <= static_cast<uint64_t>(status.st_size)) {
        body.resize(std::min(header.size - sizeof header, header.kind == debug_info ? longest_record : longest_load));
        if (pread(file_.get(), body.data(), body.size(), static_cast<off_t>(offset_ + sizeof header)) < 0) return;
        offset_ += header.size;
        unwind::Cursor in({body.data(), body.size(), 0});
        if (header.kind == debug_info) take_lines(in);
        in.take(16);  // The ids of the process and the thread, and an address that repeats the next.
        if (header.kind == load) take_code(in);
        if (header.kind != move) continue;
        const auto from = in.fixed<uint64_t>();
        code_.move(from, in.fixed<uint64_t>());
    }
}

void JitDump::take_lines(unwind::Cursor in) {
    // V8 and LLVM add the size of the ELF header that perf puts before the code.
    constexpr uint64_t elf_header = 0x40;
    next_lines_ = {in.fixed<uint64_t>(), {}, {}};
    uint64_t first = next_lines_.start;
    bool is_own = true;
    for (auto left = in.fixed<uint64_t>(); left != 0 && in.more(); --left) {
        const auto address = in.fixed<uint64_t>();
        const auto line = in.fixed<uint32_t>();
        in.fixed<uint32_t>();
        const std::string file = is_from_v8_ ? take_freed_name(in, next_lines_.start) : take_text(in);
        if (next_lines_.lines.empty()) {
            next_lines_.file = file;
            if (is_from_v8_ || address == first + elf_header) first += elf_header;
        }
        // Nothing says what function another file's lines are in.
        if (file != same_file)
            is_own = is_from_v8_ ? are_same_but_for_spoiled(file, next_lines_.file) : file == next_lines_.file;
        if (is_own) next_lines_.lines.push_back({address - first, line});
    }
}

void JitDump::take_code(unwind::Cursor in) {
    const auto start = in.fixed<uint64_t>();
    const auto size = in.fixed<uint64_t>();
    in.fixed<uint64_t>();
    const std::string name = take_text(in);
    Lines own = next_lines_.start == start ? std::exchange(next_lines_, {}) : Lines();
    if (!name.empty()) code_.add(start, size, name, std::move(own.file), std::move(own.lines));
}

}  // namespace fulcrum::binary
