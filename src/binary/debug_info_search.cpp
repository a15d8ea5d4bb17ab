// From a line or a name to addresses: the opposite of what the rest of DebugInfo does.
#include <dwarf.h>

#include <set>

#include "binary/debug_info.h"
#include "binary/die_names.h"

namespace fulcrum::binary {
namespace {

class InlinedSearch {
public:
    InlinedSearch(std::string_view identifier, const DebugInfo::Filter& name) : identifier_(identifier), name_(name) {}

    // Compilers split a function in two and inline one half into the other, so a match inside a match is no new call.
    void walk(Dwarf_Die parent, int depth = 0) {
        constexpr int deepest = 512;
        Dwarf_Die die;
        for (int end = dwarf_child(&parent, &die); end == 0 && depth < deepest; end = dwarf_siblingof(&die, &die)) {
            const int tag = dwarf_tag(&die);
            if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) || !matches(die)) {
                walk(die, depth + 1);
            } else if (tag == DW_TAG_inlined_subroutine) {
                add_start(die);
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

    void add_start(Dwarf_Die& die) {
        Dwarf_Addr start = 0;
        Dwarf_Addr base = 0;
        Dwarf_Addr end = 0;
        if (dwarf_entrypc(&die, &start) == 0 || dwarf_ranges(&die, 0, &base, &start, &end) > 0) starts_.insert(start);
    }

    std::string_view identifier_;
    const DebugInfo::Filter& name_;
    DieNames names_;
    std::set<uint64_t> starts_;
};

}  // namespace

std::vector<uint64_t> DebugInfo::starts_of_inlined(std::string_view identifier, const Filter& name) {
    InlinedSearch search(identifier, name);
    for (Unit& unit : units_) {
        Dwarf_Die split = {};
        dwarf_cu_info(unit.die.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
        search.walk(split.cu != nullptr && dwarf_tag(&split) == DW_TAG_compile_unit ? split : unit.die);
        file_.release_pages();
    }
    return search.starts();
}

// A line may have several statements. The first that is met stands for it, and its column finds its other copies.
DebugInfo::LineStarts DebugInfo::starts_of_line(const Filter& path, uint32_t line) {
    LineStarts found;
    std::set<uint64_t> starts;
    std::optional<int> first_column;
    for (Unit& unit : units_) {
        Dwarf_Lines* rows = nullptr;
        size_t count = 0;
        if (dwarf_getsrclines(&unit.die, &rows, &count) != 0) continue;
        std::unordered_map<const char*, bool> wanted_files;
        bool follows_start = false;
        for (size_t i = 0; i < count; ++i) {
            Dwarf_Line* row = dwarf_onesrcline(rows, i);
            const auto [file, added] = wanted_files.try_emplace(dwarf_linesrc(row, nullptr, nullptr));
            if (added) file->second = path(line_reader_.resolve(file->first, unit.die));
            int number = 0;
            int column = 0;
            bool is_statement = false;
            bool ends_sequence = false;
            Dwarf_Addr address = 0;
            dwarf_lineno(row, &number);
            dwarf_linecol(row, &column);
            dwarf_linebeginstatement(row, &is_statement);
            dwarf_lineendsequence(row, &ends_sequence);
            dwarf_lineaddr(row, &address);
            const auto at = static_cast<uint32_t>(number);
            follows_start = follows_start && file->second && at == line && !ends_sequence;
            if (!file->second || !is_statement || ends_sequence) continue;
            found.has_file = true;
            if (at > line && (found.next_with_code == 0 || at < found.next_with_code)) found.next_with_code = at;
            if (at != line || follows_start || column != first_column.value_or(column)) continue;
            first_column = column;
            follows_start = true;
            starts.insert(address);
        }
    }
    found.addresses.assign(starts.begin(), starts.end());
    return found;
}

}  // namespace fulcrum::binary
