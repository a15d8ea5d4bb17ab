#include "binary/line_table.h"

#include <dwarf.h>

#include <filesystem>

namespace fulcrum::binary {

std::vector<LineTable::Row>::const_iterator LineTable::first_after(uint64_t address) const {
    return std::upper_bound(rows.begin(), rows.end(), address,
                            [](uint64_t wanted, const Row& row) { return wanted < row.address; });
}

const LineTable::Row* LineTable::find(uint64_t address) const {
    const auto after = first_after(address);
    return after != rows.begin() && after[-1].line != 0 ? &after[-1] : nullptr;
}

std::string_view LineTableReader::resolve(const char* path, Dwarf_Die& unit) {
    if (path == nullptr) return "";
    Dwarf_Attribute attribute;
    const char* folder = dwarf_formstring(dwarf_attr(&unit, DW_AT_comp_dir, &attribute));
    // A relative build folder, as distributions record, is in the path already.
    const std::filesystem::path base = folder != nullptr && *folder == '/' ? folder : "";
    return *paths_.insert((base / path).lexically_normal()).first;
}

LineTable LineTableReader::read(Dwarf_Off unit_die, const RowVisitor& each) {
    constexpr size_t most_rows_held = 200'000;
    if (!scratch_ || rows_held_ > most_rows_held) {
        scratch_.reset(dwarf_begin_elf(elf_, DWARF_C_READ, nullptr));
        rows_held_ = 0;
    }
    LineTable table;
    Dwarf_Die unit;
    Dwarf_Lines* lines = nullptr;
    Dwarf_Files* files = nullptr;
    size_t line_count = 0;
    size_t file_count = 0;
    if (dwarf_offdie(scratch_.get(), unit_die, &unit) == nullptr ||
        dwarf_getsrclines(&unit, &lines, &line_count) != 0 || dwarf_getsrcfiles(&unit, &files, &file_count) != 0) {
        return table;
    }
    rows_held_ += line_count;
    for (size_t i = 0; i < file_count; ++i) {
        const char* path = dwarf_filesrc(files, i, nullptr, nullptr);
        // Before DWARF 5 there is no file 0, and libdw calls it "???".
        table.files.push_back(path != nullptr && std::string_view(path) == "???" ? "" : resolve(path, unit));
    }
    for (size_t i = 0; i < line_count; ++i) {
        Dwarf_Line* line = dwarf_onesrcline(lines, i);
        Dwarf_Addr address = 0;
        int number = 0;
        bool ends_sequence = false;
        size_t file = 0;
        dwarf_lineaddr(line, &address);
        dwarf_lineno(line, &number);
        dwarf_lineendsequence(line, &ends_sequence);
        dwarf_line_file(line, &files, &file);
        if (bool is_statement = false; each && !ends_sequence && dwarf_linebeginstatement(line, &is_statement) == 0)
            each({address, static_cast<uint32_t>(file), static_cast<uint32_t>(std::max(number, 0))}, is_statement);
        // Code that the compiler ascribes to no line stays with the line before it.
        if (number <= 0 && !ends_sequence) continue;
        const LineTable::Row row = {address, static_cast<uint32_t>(file),
                                    ends_sequence ? 0 : static_cast<uint32_t>(number)};
        // Of several rows at one address, the last describes the instruction.
        if (!table.rows.empty() && table.rows.back().address == address) table.rows.pop_back();
        if (table.rows.empty() || table.rows.back().file != row.file || table.rows.back().line != row.line)
            table.rows.push_back(row);
    }
    table.rows.shrink_to_fit();
    return table;
}

}  // namespace fulcrum::binary
