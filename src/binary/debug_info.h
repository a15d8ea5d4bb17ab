// DWARF, read a compilation unit at a time as addresses in it are asked about.
#pragma once

#include <functional>
#include <unordered_map>

#include "binary/debug_sections.h"
#include "binary/die_names.h"
#include "binary/line_table.h"
#include "binary/source_layout.h"
#include "binary/split_units.h"
#include "binary/symbol_table.h"
#include "cpu/registers.h"

namespace fulcrum::binary {

class DebugInfo {
public:
    // `path` is that of the program or library, beside which its .dwp may lie.
    DebugInfo(const ElfFile& file, const SymbolTable& symbols, const std::string& path);

    bool empty() const { return units_by_address_.empty(); }

    // Innermost inlined function first. The one place has no function if only its line is known.
    std::vector<Place> places_at(uint64_t address);

    // The function around `address`, or else `fallback`, cut into pieces within which `places_at` does not change.
    std::vector<AddressRange> pieces_around(uint64_t address, AddressRange fallback);

    // These two read every unit. Each gives one address for each copy of the code that the compiler made.
    using Filter = std::function<bool(std::string_view)>;
    struct LineStarts {
        std::vector<uint64_t> addresses;
        bool has_file = false;
        uint32_t next_with_code = 0;
    };
    LineStarts starts_of_line(const Filter& path, uint32_t line);
    // `identifier` is a part of every name that `name` accepts. `code` has the instructions, which a debug file lacks.
    std::vector<uint64_t> starts_of_inlined(std::string_view identifier, const Filter& name, const ElfFile& code);

    // Reads every unit too. `path` says which sources are wanted.
    SourceLayout layout_of(const Filter& path);

    // Whether the compiler's flags had it optimise the code there. Empty if they were not recorded.
    std::optional<bool> is_optimised(uint64_t address);

    // "stats.hits" or "counts[1]", if a unit that has been read defines the variable. Otherwise "".
    std::string data_name_at(uint64_t address);
    // The instruction before `code` used the memory at `address`, through the register `base`.
    struct Access {
        uint64_t code;
        uint64_t address;
        unsigned base;
        unwind::Registers registers;
    };
    // "stats->hits", if a register holds a pointer variable that leads there. Otherwise "".
    std::string data_name_at(const Access& access);

    // A .dwo file that a sampled unit names and that is not there, or "".
    const std::string& missing_split_file() const { return missing_split_file_; }

private:
    class LayoutReader;

    // A function, or a call that was inlined into one.
    struct Scope {
        Dwarf_Die die;
        std::vector<AddressRange> ranges;
        std::vector<Scope> inlined;
    };

    struct Unit {
        Dwarf_Die die;   // A skeleton, when the debug info is split.
        Dwarf_Die tree;  // What holds the functions.
        bool loaded = false;
        LineTable lines;
        RangeIndex<Dwarf_Die> functions;
    };

    Unit* unit_at(uint64_t address);
    void load(Unit& unit, const LineTableReader::RowVisitor& each_row = {});
    const Scope* function_at(Unit& unit, uint64_t address);
    SourceFunction& locate(Unit& unit, Dwarf_Die die);  // Leaves out the name, which is dear.
    const SourceFunction& describe(Unit& unit, Dwarf_Die die, const char* symbol);
    // The same for one that has code of its own at `address`.
    const SourceFunction& describe_code(Unit& unit, Dwarf_Die die, uint64_t address);
    Dwarf_Die tree_of(Dwarf_Die unit);
    static void gather_inlined(Dwarf_Die parent, std::vector<Scope>& found, int depth);
    static void gather_bounds(const Scope& scope, std::vector<uint64_t>& bounds);

    const ElfFile& file_;
    const SymbolTable& symbols_;
    DebugSections sections_;
    std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
    LineTableReader line_reader_;
    SplitUnits split_units_;
    DieNames names_;
    std::vector<Unit> units_;
    RangeIndex<size_t> units_by_address_;
    // By the address of the entry in memory, which is unique across split files.
    std::unordered_map<const void*, Scope> scopes_;
    std::unordered_map<const void*, SourceFunction> functions_;
    std::unordered_map<uint64_t, SourceFunction> folded_;  // By address.
    std::string missing_split_file_;
};

}  // namespace fulcrum::binary
