#include "binary/debug_info.h"

#include <dwarf.h>

#include "binary/die_walk.h"

namespace fulcrum::binary {

DebugInfo::DebugInfo(const ElfFile& file, const SymbolTable& symbols, const std::string& path)
    : file_(file),
      symbols_(symbols),
      sections_(file),
      dwarf_(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr), dwarf_end),
      line_reader_(file),
      split_units_(file, path) {
    // clang writes no .debug_aranges, so each unit is asked for its ranges.
    Dwarf_CU* unit = nullptr;
    Dwarf_Die die;
    while (dwarf_ && dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
        for (const AddressRange& range : ranges_of(die)) units_by_address_.add(range, units_.size());
        units_.push_back({die, die});
        if (units_.size() % 64 == 0) file_.release_pages();
    }
    units_by_address_.sort();
}

DebugInfo::Unit* DebugInfo::unit_at(uint64_t address) {
    const auto* found = units_by_address_.find(address);
    if (found == nullptr) return nullptr;
    Unit& unit = units_[found->value];
    if (std::exchange(unit.loaded, true)) return &unit;
    load(unit);
    for_each_function(unit.tree, [&](Dwarf_Die& function) {
        for (const AddressRange& range : ranges_of(function)) unit.functions.add(range, function);
    });
    unit.functions.sort();
    return &unit;
}

void DebugInfo::load(Unit& unit, const LineTableReader::RowVisitor& each_row) {
    file_.release_pages();
    unit.lines = line_reader_.read(dwarf_dieoffset(&unit.die), each_row);
    unit.tree = tree_of(unit.die);
}

Dwarf_Die DebugInfo::tree_of(Dwarf_Die unit) {
    uint8_t type = 0;
    Dwarf_Die split = {};
    dwarf_cu_info(unit.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr);
    if (type != DW_UT_skeleton) return unit;
    if (split.cu != nullptr) return split;
    Dwarf_Attribute name;
    const unsigned which = dwarf_hasattr(&unit, DW_AT_dwo_name) != 0 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name;
    const std::string path(line_reader_.resolve(dwarf_formstring(dwarf_attr(&unit, which, &name)), unit));
    const std::optional<Dwarf_Die> unpacked = split_units_.find(unit, path);
    if (!unpacked) missing_split_file_ = path;
    return unpacked.value_or(unit);
}

void DebugInfo::gather_inlined(Dwarf_Die parent, std::vector<Scope>& found, int depth) {
    if (depth > deepest_nesting) return;
    for_each_child(parent, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_lexical_block) gather_inlined(child, found, depth + 1);
        if (tag != DW_TAG_inlined_subroutine) return;
        Scope scope = {child, ranges_of(child), {}};
        gather_inlined(child, scope.inlined, depth + 1);
        found.push_back(std::move(scope));
    });
}

const DebugInfo::Scope* DebugInfo::function_at(Unit& unit, uint64_t address) {
    const auto* found = unit.functions.find(address);
    if (found == nullptr) return nullptr;
    Dwarf_Die die = found->value;
    constexpr size_t most_kept = 2000;
    if (scopes_.size() > most_kept) scopes_.clear();
    const auto [entry, added] = scopes_.try_emplace(die.addr);
    if (added) {
        entry->second = {die, ranges_of(die), {}};
        gather_inlined(die, entry->second.inlined, 0);
    }
    return &entry->second;
}

const SourceFunction& DebugInfo::describe(Unit& unit, Dwarf_Die die, const char* symbol) {
    SourceFunction& function = locate(unit, die);
    if (function.name.empty()) function.name = names_.function_name(die, symbol);
    return function;
}

const SourceFunction& DebugInfo::describe_code(Unit& unit, Dwarf_Die die, uint64_t address) {
    const SymbolTable::Symbol* symbol = symbols_.find(address);
    const SourceFunction& function = describe(unit, die, symbol != nullptr ? symbol->value : nullptr);
    if (symbol == nullptr || symbols_.twins_at(symbol->range.start).empty()) return function;
    const auto [entry, added] = folded_.try_emplace(symbol->range.start, function);
    if (std::string name = added ? symbols_.folded_name(symbol->range.start) : ""; !name.empty())
        entry->second.name = std::move(name);
    return entry->second;
}

SourceFunction& DebugInfo::locate(Unit& unit, Dwarf_Die die) {
    const auto [entry, added] = functions_.try_emplace(abstract_origin_of(die).addr);
    SourceFunction& function = entry->second;
    if (!added) return function;
    Dwarf_Die origin = names_.declaring_entry(die);
    Dwarf_Attribute attribute;
    function.line = static_cast<uint32_t>(number_of(dwarf_attr_integrate(&origin, DW_AT_decl_line, &attribute), 0));
    if (dwarf_attr_integrate(&origin, DW_AT_decl_file, &attribute) == nullptr) {
        // What the compiler made, such as the body of a parallel region, begins where its code does.
        const std::vector<AddressRange> ranges = ranges_of(die);
        if (const LineTable::Row* row = ranges.empty() ? nullptr : unit.lines.find(ranges.front().start)) {
            function.file = unit.lines.file(row->file);
            function.line = row->line;
        }
        return function;
    }
    // After link-time optimisation or dwz, the file's number belongs to another unit's table.
    Dwarf_Die other;
    if (attribute.cu == unit.tree.cu) {
        function.file = unit.lines.file(number_of(&attribute, UINT64_MAX));
    } else if (dwarf_cu_die(attribute.cu, &other, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr) != nullptr) {
        Dwarf_Files* files = nullptr;
        if (dwarf_getsrcfiles(&other, &files, nullptr) != 0) return function;
        function.file =
            line_reader_.resolve(dwarf_filesrc(files, number_of(&attribute, UINT64_MAX), nullptr, nullptr), other);
    }
    return function;
}

std::vector<Place> DebugInfo::places_at(uint64_t address) {
    Unit* unit = unit_at(address);
    if (unit == nullptr) return {};
    std::vector<Place> places(1);
    if (const Scope* scope = function_at(*unit, address)) {
        places[0].function = &describe_code(*unit, scope->die, address);
        const auto holds_address = [&](const Scope& inner) {
            return std::any_of(inner.ranges.begin(), inner.ranges.end(),
                               [&](const auto& range) { return range.holds(address); });
        };
        for (;;) {
            const auto inner = std::find_if(scope->inlined.begin(), scope->inlined.end(), holds_address);
            if (inner == scope->inlined.end()) break;
            scope = &*inner;
            Dwarf_Die call = scope->die;
            Dwarf_Attribute attribute;
            places.back().file =
                unit->lines.file(number_of(dwarf_attr(&call, DW_AT_call_file, &attribute), UINT64_MAX));
            places.back().line = static_cast<uint32_t>(number_of(dwarf_attr(&call, DW_AT_call_line, &attribute), 0));
            places.push_back({&describe(*unit, call, nullptr)});
        }
    }
    if (const LineTable::Row* row = unit->lines.find(address)) {
        places.back().file = unit->lines.file(row->file);
        places.back().line = row->line;
    }
    std::reverse(places.begin(), places.end());
    return places;
}

std::optional<bool> DebugInfo::is_optimised(uint64_t address) {
    Unit* unit = unit_at(address);
    Dwarf_Attribute attribute;
    const char* text =
        unit != nullptr ? dwarf_formstring(dwarf_attr(&unit->tree, DW_AT_producer, &attribute)) : nullptr;
    const std::string_view producer = text != nullptr ? text : "";
    if (const size_t level = producer.rfind(" -O"); level != std::string_view::npos)
        return !producer.substr(level).starts_with(" -O0");
    return producer.find(" -g") != std::string_view::npos ? std::optional(false) : std::nullopt;
}

void DebugInfo::gather_bounds(const Scope& scope, std::vector<uint64_t>& bounds) {
    for (const AddressRange& range : scope.ranges) bounds.insert(bounds.end(), {range.start, range.end});
    for (const Scope& inner : scope.inlined) gather_bounds(inner, bounds);
}

std::vector<AddressRange> DebugInfo::pieces_around(uint64_t address, AddressRange fallback) {
    Unit* unit = unit_at(address);
    if (unit == nullptr) return {fallback};
    const Scope unknown = {{}, {fallback}, {}};
    const Scope* found = function_at(*unit, address);
    const Scope& function = found != nullptr ? *found : unknown;
    std::vector<uint64_t> bounds;
    gather_bounds(function, bounds);
    for (const AddressRange& range : function.ranges) {
        for (auto row = unit->lines.first_after(range.start); row != unit->lines.rows.end() && row->address < range.end;
             ++row) {
            bounds.push_back(row->address);
        }
    }
    std::sort(bounds.begin(), bounds.end());
    std::vector<AddressRange> pieces;
    for (size_t i = 1; i < bounds.size(); ++i) {
        const auto holds_piece = [&](const AddressRange& range) { return range.holds(bounds[i - 1]); };
        if (bounds[i - 1] != bounds[i] && std::any_of(function.ranges.begin(), function.ranges.end(), holds_piece)) {
            pieces.push_back({bounds[i - 1], bounds[i]});
        }
    }
    return pieces;
}

}  // namespace fulcrum::binary
