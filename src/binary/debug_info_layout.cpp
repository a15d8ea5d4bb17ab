// All of the lines and functions at once, where the rest of DebugInfo reads only what it is asked about.
#include <set>

#include "binary/debug_info.h"
#include "binary/die_walk.h"

namespace fulcrum::binary {
namespace {

// Implicit members and the callers of static initialisers, which nobody wrote. Lambdas are artificial too.
bool is_compilers_own(Dwarf_Die& die) {
    const char* found = dwarf_diename(&die);
    const std::string_view name = found != nullptr ? found : "";
    if (name.starts_with("_GLOBAL__") || name.starts_with("__cxx_global_") || name == "__clang_call_terminate" ||
        name.starts_with("__static_initialization_") || name == "__tls_init" || name == "_FUN" || name == "__invoke")
        return true;
    return dwarf_hasattr_integrate(&die, DW_AT_artificial) != 0 && !name.starts_with("operator()") &&
           dwarf_hasattr_integrate(&die, DW_AT_object_pointer) != 0;
}

}  // namespace

class DebugInfo::LayoutReader {
public:
    LayoutReader(DebugInfo& info, const Filter& path) : info_(info), path_(path) {}

    void read(Unit unit) {
        const size_t first_row = layout_.rows.size();
        info_.load(unit, [&](const LineTable::Row& row, bool begins_statement) {
            layout_.rows.push_back({static_cast<uint32_t>(row.address), row.file, row.line, begins_statement});
        });
        files_of_unit_.clear();
        for (const std::string_view file : unit.lines.files) files_of_unit_.push_back(index_of(file));
        keep_rows_within(ranges_of(unit.die), first_row);
        for_each_function(unit.tree, [&](Dwarf_Die& function) {
            std::vector<AddressRange> ranges = ranges_of(function);
            if (ranges.empty()) return;
            for (const AddressRange& range : ranges) layout_.described.insert(static_cast<uint32_t>(range.start));
            const SourceFunction& source = info_.locate(unit, function);
            // Each unit that uses an inline function may describe the one copy that the linker kept.
            if (!seen_.emplace(ranges[0].start, source.file.data(), source.line).second) return;
            add_inlined(unit, function, add(unit, function, std::move(ranges), SourceLayout::no_parent), 0);
        });
    }

    SourceLayout finish() {
        layout_.rows.insert(layout_.rows.begin(), calls_.begin(), calls_.end());
        std::ranges::stable_sort(layout_.rows, {}, &SourceLayout::Row::address);
        std::ranges::stable_sort(layout_.calls, {}, &SourceLayout::Call::address);
        return std::move(layout_);
    }

private:
    uint32_t index_of(std::string_view file) {
        const auto [entry, added] = files_.try_emplace(file.data(), 0);
        if (added && !file.empty() && path_(file)) {
            entry->second = static_cast<uint32_t>(layout_.files.size());
            layout_.files.push_back(file);
        }
        return entry->second;
    }

    uint32_t file_numbered(uint64_t number) const {
        return number < files_of_unit_.size() ? files_of_unit_[number] : 0;
    }

    // A unit may have rows for the copy of an inline function that another unit's was chosen over.
    void keep_rows_within(std::vector<AddressRange> ranges, size_t first) {
        std::ranges::sort(ranges, {}, &AddressRange::start);
        auto range = ranges.begin();
        size_t kept = first;
        for (SourceLayout::Row row : std::span(layout_.rows).subspan(first)) {
            while (range != ranges.end() && range->end <= row.address) ++range;
            if (range == ranges.end() || !range->holds(row.address)) continue;
            row.file = row.line != 0 ? file_numbered(row.file) : 0;
            layout_.rows[kept++] = row;
        }
        layout_.rows.resize(kept);
    }

    // Returns the instance that holds what was inlined into `die`.
    uint32_t add(Unit& unit, Dwarf_Die& die, std::vector<AddressRange> ranges, uint32_t parent) {
        const bool is_inlined = dwarf_tag(&die) == DW_TAG_inlined_subroutine;
        Dwarf_Addr entry = 0;
        if (dwarf_entrypc(&die, &entry) != 0 && !ranges.empty()) entry = ranges[0].start;
        if (entry <= 1) return parent;
        const auto address = static_cast<uint32_t>(entry);
        const bool knows_entry = !is_inlined || knows_its_entry(die, ranges);
        if (is_inlined) add_line_of_call(die, address, knows_entry ? std::span<const AddressRange>() : ranges);
        const uint32_t file = index_of(info_.locate(unit, die).file);
        if (file == 0 || is_compilers_own(die)) return parent;
        const SourceFunction& function =
            is_inlined ? info_.describe(unit, die, nullptr) : info_.describe_code(unit, die, entry);
        layout_.instances.push_back({&function, file, parent, address, is_inlined, std::move(ranges), knows_entry});
        return static_cast<uint32_t>(layout_.instances.size() - 1);
    }

    // A line that is only a call has no row of its own once clang has inlined that.
    // `pieces` are empty if `entry` is sure.
    void add_line_of_call(Dwarf_Die& call, uint32_t entry, std::span<const AddressRange> pieces) {
        Dwarf_Attribute attribute;
        const uint32_t file = file_numbered(number_of(dwarf_attr(&call, DW_AT_call_file, &attribute), UINT64_MAX));
        const auto line = static_cast<uint32_t>(number_of(dwarf_attr(&call, DW_AT_call_line, &attribute), 0));
        if (file == 0 || line == 0) return;
        const SourceLayout::Row row = {entry, file, line, true};
        if (pieces.empty()) return calls_.push_back(row);
        layout_.calls.push_back({row, {pieces.begin(), pieces.end()}});
    }

    void add_inlined(Unit& unit, Dwarf_Die& scope, uint32_t parent, int depth) {
        if (depth > deepest_nesting) return;
        for_each_child(scope, [&](Dwarf_Die& child) {
            const int tag = dwarf_tag(&child);
            if (tag == DW_TAG_lexical_block) add_inlined(unit, child, parent, depth + 1);
            if (tag == DW_TAG_inlined_subroutine)
                add_inlined(unit, child, add(unit, child, ranges_of(child), parent), depth + 1);
        });
    }

    DebugInfo& info_;
    const Filter& path_;
    SourceLayout layout_;
    std::vector<SourceLayout::Row> calls_;
    std::unordered_map<const char*, uint32_t> files_;  // Equal paths are one string.
    std::vector<uint32_t> files_of_unit_;
    std::set<std::tuple<uint64_t, const char*, uint32_t>> seen_;
};

SourceLayout DebugInfo::layout_of(const Filter& path) {
    LayoutReader reader(*this, path);
    for (const Unit& unit : units_) reader.read({unit.die, unit.die});
    return reader.finish();
}

}  // namespace fulcrum::binary
