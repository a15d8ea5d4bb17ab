// The line tables of a file's compilation units, in a quarter of the memory that libdw's own take.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <memory>
#include <unordered_set>

#include "binary/elf_file.h"
#include "binary/line_program.h"
#include "binary/place.h"

namespace fulcrum::binary {

struct LineTable {
    struct Row {
        uint64_t address;
        uint32_t file;
        uint32_t line;  // 0 ends a sequence.
    };

    std::vector<Row> rows;
    std::vector<std::string_view> files;

    std::string_view file(uint64_t index) const { return index < files.size() ? files[index] : ""; }
    std::vector<Row>::const_iterator first_after(uint64_t address) const;
    const Row* find(uint64_t address) const;
};

class LineTableReader {
public:
    explicit LineTableReader(const ElfFile& file) : file_(file) {}

    // `each`, if given, gets every row but the ends of sequences, and whether it begins a statement.
    using RowVisitor = std::function<void(const LineTable::Row&, bool)>;
    LineTable read(Dwarf_Off unit_die, const RowVisitor& each = {});

    std::vector<LineRow> rows_of(Dwarf_Die& unit) const;

    // The full, tidy form of a path named in `unit`. It lives as long as the reader.
    std::string_view resolve(const char* path, Dwarf_Die& unit);

private:
    const ElfFile& file_;
    // libdw keeps every table that it has read, so this handle is replaced now and then.
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> scratch_ = {nullptr, dwarf_end};
    size_t rows_held_ = 0;
    std::unordered_set<std::string> paths_;
};

}  // namespace fulcrum::binary
