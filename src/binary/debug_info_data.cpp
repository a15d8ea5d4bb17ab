// From an address in static data to the variable and its field.
#include <fmt/format.h>

#include "binary/debug_info.h"
#include "binary/die_walk.h"

namespace fulcrum::binary {
namespace {

std::optional<Dwarf_Die> type_of(Dwarf_Die die) {
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &type) == nullptr ||
        dwarf_peel_type(&type, &type) != 0)
        return std::nullopt;
    return type;
}

uint64_t size_of_value(Dwarf_Die die) {
    std::optional<Dwarf_Die> type = type_of(die);
    Dwarf_Word size = 0;
    return type && dwarf_aggregate_size(&*type, &size) == 0 ? size : 0;
}

// ".rows[2].count", for the byte at `offset` of a variable, a member or an element.
std::string path_within(Dwarf_Die value, uint64_t offset, int depth = 0) {
    std::optional<Dwarf_Die> type = type_of(value);
    if (!type || depth > deepest_nesting) return "";
    if (dwarf_tag(&*type) == DW_TAG_array_type) {
        const uint64_t each = size_of_value(*type);
        // With several dimensions it is the index in the flat array.
        return each > 1      ? fmt::format("[{}]", offset / each) + path_within(*type, offset % each, depth + 1)
               : offset != 0 ? fmt::format("[{}]", offset)
                             : "";
    }
    std::string path;
    if (dwarf_tag(&*type) != DW_TAG_structure_type && dwarf_tag(&*type) != DW_TAG_class_type) return path;
    for_each_child(*type, [&](Dwarf_Die& member) {
        Dwarf_Attribute attribute;
        const uint64_t start = number_of(dwarf_attr(&member, DW_AT_data_member_location, &attribute), UINT64_MAX);
        if (!path.empty() || start > offset || offset - start >= size_of_value(member)) return;
        // Such names are the insides of std::atomic and its like.
        const char* name = dwarf_diename(&member);
        if (name != nullptr && name[0] != '_') path = std::string(".") + name;
        path += path_within(member, offset - start, depth + 1);
    });
    return path;
}

std::optional<uint64_t> address_of_variable(Dwarf_Die& variable) {
    Dwarf_Attribute location;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return std::nullopt;
    if (operations->atom == DW_OP_addr) return operations->number;
    Dwarf_Attribute indexed;
    Dwarf_Addr address = 0;
    const bool is_indexed = operations->atom == DW_OP_addrx &&
                            dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
                            dwarf_formaddr(&indexed, &address) == 0;
    return is_indexed ? std::optional(address) : std::nullopt;
}

std::string find_variable(Dwarf_Die& parent, uint64_t address, int depth = 0) {
    std::string found;
    if (depth > deepest_nesting) return found;
    for_each_child(parent, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (!found.empty()) return;
        if (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
            found = find_variable(child, address, depth + 1);
        const std::optional<uint64_t> start = tag == DW_TAG_variable ? address_of_variable(child) : std::nullopt;
        const char* name = start ? dwarf_diename(&child) : nullptr;
        if (name != nullptr && address - *start < size_of_value(child))
            found = name + path_within(child, address - *start);
    });
    return found;
}

}  // namespace

std::string DebugInfo::data_name_at(uint64_t address) {
    for (Unit& unit : units_) {
        if (std::string name = unit.loaded ? find_variable(unit.tree, address) : ""; !name.empty()) return name;
    }
    return "";
}

}  // namespace fulcrum::binary
