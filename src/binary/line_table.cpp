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

std::vector<LineRow> LineTableReader::rows_of(Dwarf_Die& unit) const {
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    if (dwarf_formudata(dwarf_attr(&unit, DW_AT_stmt_list, &attribute), &offset) != 0) return {};
    // libdw has inflated it by now.
    return run_line_program(file_.contents(file_.section(".debug_line") != nullptr ? ".debug_line" : ".zdebug_line"),
                            offset);
}

LineTable LineTableReader::read(Dwarf_Off unit_die, const RowVisitor& each) {
    constexpr size_t most_rows_held = 200'000;
    if (!scratch_ || rows_held_ > most_rows_held) {
        scratch_.reset(dwarf_begin_elf(file_.handle(), DWARF_C_READ, nullptr));
        rows_held_ = 0;
    }
    LineTable table;
    Dwarf_Die unit;
    Dwarf_Files* files = nullptr;
    size_t file_count = 0;
    if (dwarf_offdie(scratch_.get(), unit_die, &unit) == nullptr ||
        dwarf_getsrcfiles(&unit, &files, &file_count) != 0) {
        return table;
    }
    const std::vector<LineRow> rows = rows_of(unit);
    rows_held_ += rows.size();
    for (size_t i = 0; i < file_count; ++i) {
        const char* path = dwarf_filesrc(files, i, nullptr, nullptr);
        // Before DWARF 5 there is no file 0, and libdw calls it "???".
        table.files.push_back(path != nullptr && std::string_view(path) == "???" ? "" : resolve(path, unit));
    }
    for (const LineRow& found : rows) {
        const LineTable::Row row = {found.address, found.file, found.ends_sequence ? 0 : found.line};
        if (each && !found.ends_sequence) each(row, found.begins_statement);
        // Code that the compiler ascribes to no line stays with the line before it.
        if (row.line == 0 && !found.ends_sequence) continue;
        // Of several rows at one address, the last describes the instruction.
        if (!table.rows.empty() && table.rows.back().address == row.address) table.rows.pop_back();
        if (table.rows.empty() || table.rows.back().file != row.file || table.rows.back().line != row.line)
            table.rows.push_back(row);
    }
    table.rows.shrink_to_fit();
    return table;
}

}  // namespace fulcrum::binary
