// From a line or a name to addresses: the opposite of what the rest of DebugInfo does.
#include <dwarf.h>

#include <set>
#include <utility>

#include "binary/debug_info.h"
#include "binary/die_names.h"
#include "binary/die_walk.h"
#include "binary/inlined_entries.h"

namespace fulcrum::binary {
namespace {

class InlinedSearch {
public:
    InlinedSearch(const ElfFile& file, std::string_view identifier, const DebugInfo::Filter& name)
        : file_(file), identifier_(identifier), name_(name) {}

    // Compilers split a function in two and inline one half into the other, so a match inside a match is no new call.
    void walk(Dwarf_Die parent, Dwarf_Die function, int depth = 0) {
        constexpr int deepest = 512;
        Dwarf_Die die;
        for (int end = dwarf_child(&parent, &die); end == 0 && depth < deepest; end = dwarf_siblingof(&die, &die)) {
            const int tag = dwarf_tag(&die);
            // The linker discarded it.
            if (Dwarf_Addr start = 0; tag == DW_TAG_subprogram && dwarf_lowpc(&die, &start) == 0 && start <= 1)
                continue;
            if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) || !matches(die)) {
                walk(die, tag == DW_TAG_subprogram ? die : function, depth + 1);
            } else if (tag == DW_TAG_inlined_subroutine) {
                add_start(die, function);
            }
        }
    }

    std::vector<uint64_t> starts() const { return {starts_.begin(), starts_.end()}; }

private:
    bool matches(Dwarf_Die& die) {
        const char* own_name = dwarf_diename(&die);
        return own_name != nullptr && std::string_view(own_name).starts_with(identifier_) &&
               name_(names_.function_name(die, nullptr));
    }

    void add_start(Dwarf_Die& die, Dwarf_Die& caller) {
        const std::vector<AddressRange> pieces = ranges_of(die);
        if (Dwarf_Addr start = 0; knows_its_entry(die, pieces) && dwarf_entrypc(&die, &start) == 0) {
            starts_.insert(start);
        } else if (!pieces.empty()) {
            starts_.insert(entries_in(caller).entry_of(pieces));
        }
    }

    const InlinedEntries& entries_in(Dwarf_Die& caller) {
        if (std::exchange(caller_, caller.addr) == caller.addr) return entries_;
        std::vector<Instruction> code;
        const auto decodes = [&](const AddressRange& range) { return decode(file_, range, code); };
        if (!std::ranges::all_of(ranges_of(caller), decodes)) code.clear();
        return entries_ = InlinedEntries(code);
    }

    const ElfFile& file_;
    std::string_view identifier_;
    const DebugInfo::Filter& name_;
    DieNames names_;
    std::set<uint64_t> starts_;
    const void* caller_ = nullptr;  // The last one that was decoded.
    InlinedEntries entries_;
};

}  // namespace

std::vector<uint64_t> DebugInfo::starts_of_inlined(std::string_view identifier, const Filter& name,
                                                   const ElfFile& code) {
    InlinedSearch search(code, identifier, name);
    for (Unit& unit : units_) {
        const Dwarf_Die tree = tree_of(unit.die);
        search.walk(tree, tree);
        file_.release_pages();
    }
    return search.starts();
}

// A line may have several statements. The first that is met stands for it, and its column finds its other copies.
DebugInfo::LineStarts DebugInfo::starts_of_line(const Filter& path, uint32_t line) {
    LineStarts found;
    std::set<uint64_t> starts;
    std::optional<uint32_t> first_column;
    for (Unit& unit : units_) {
        Dwarf_Files* files = nullptr;
        size_t count = 0;
        if (dwarf_getsrcfiles(&unit.die, &files, &count) != 0) continue;
        std::vector<bool> wanted(count);
        for (size_t i = 0; i < count; ++i)
            wanted[i] = path(line_reader_.resolve(dwarf_filesrc(files, i, nullptr, nullptr), unit.die));
        if (std::ranges::count(wanted, true) == 0) continue;
        bool follows_start = false;
        for (const LineRow& row : line_reader_.rows_of(unit.die)) {
            const bool is_wanted = row.file < count && wanted[row.file] && !row.ends_sequence;
            follows_start = follows_start && is_wanted && row.line == line;
            if (!is_wanted || !row.begins_statement) continue;
            found.has_file = true;
            if (row.line > line && (found.next_with_code == 0 || row.line < found.next_with_code))
                found.next_with_code = row.line;
            if (row.line != line || follows_start || row.column != first_column.value_or(row.column)) continue;
            first_column = row.column;
            follows_start = true;
            starts.insert(row.address);
        }
    }
    found.addresses.assign(starts.begin(), starts.end());
    return found;
}

}  // namespace fulcrum::binary
