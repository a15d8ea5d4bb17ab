// From an address in data to the variable and its field.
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

// The register that a variable is in, or is a fixed distance from, and its value.
std::optional<std::pair<unsigned, uint64_t>> value_in_register(Dwarf_Die& variable, const DebugInfo::Access& access) {
    Dwarf_Attribute location;
    Dwarf_Op* operations = nullptr;
    size_t count = 0;
    if (dwarf_attr(&variable, DW_AT_location, &location) == nullptr ||
        dwarf_getlocation_addr(&location, access.code, &operations, &count, 1) != 1 || count == 0 || count > 2 ||
        (count == 2 && operations[1].atom != DW_OP_stack_value))
        return std::nullopt;
    const auto number = static_cast<unsigned>(operations[0].atom - (count == 1 ? DW_OP_reg0 : DW_OP_breg0));
    if (!access.registers.has(number)) return std::nullopt;
    return std::pair(number, access.registers[number] + (count == 2 ? operations[0].number : 0));
}

// Any pointer lies some way before the address, so only the one that the instruction used can be to an array.
std::string path_through(Dwarf_Die& pointer, uint64_t offset, bool was_used) {
    std::optional<Dwarf_Die> type = type_of(pointer);
    const int tag = type ? dwarf_tag(&*type) : 0;
    const char* name = dwarf_diename(&pointer);
    if (!type || (tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type) || name == nullptr || name[0] == '_')
        return "";
    const uint64_t each = size_of_value(*type);
    if (each == 0 || offset >= (was_used ? UINT32_MAX : each)) return "";
    const std::string path = path_within(*type, offset % each);
    if (offset >= each) return tag == DW_TAG_pointer_type ? fmt::format("{}[{}]{}", name, offset / each, path) : "";
    if (!path.starts_with(".")) return "";
    return tag == DW_TAG_pointer_type ? fmt::format("{}->{}", name, path.substr(1)) : name + path;
}

// The outermost pointer knows the most about the object.
std::string find_pointer(Dwarf_Die& scope, const DebugInfo::Access& access, int depth = 0) {
    std::string outer;
    std::string inner;
    for_each_child(scope, [&](Dwarf_Die& child) {
        const int tag = dwarf_tag(&child);
        if (!outer.empty() || depth > deepest_nesting) return;
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
            if (const auto value = value_in_register(child, access))
                outer = path_through(child, access.address - value->second, value->first == access.base);
        } else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && inner.empty() &&
                   dwarf_haspc(&child, access.code) == 1) {
            inner = find_pointer(child, access, depth + 1);
        }
    });
    return outer.empty() ? inner : outer;
}

}  // namespace

std::string DebugInfo::data_name_at(const Access& access) {
    Unit* unit = unit_at(access.code);
    const auto* function = unit != nullptr ? unit->functions.find(access.code) : nullptr;
    if (function == nullptr) return "";
    Dwarf_Die scope = function->value;
    return find_pointer(scope, access);
}

std::string DebugInfo::data_name_at(uint64_t address) {
    for (Unit& unit : units_) {
        if (std::string name = unit.loaded ? find_variable(unit.tree, address) : ""; !name.empty()) return name;
    }
    return "";
}

}  // namespace fulcrum::binary
