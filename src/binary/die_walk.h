// Finding code among the entries of DWARF.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <vector>

#include "binary/place.h"

namespace fulcrum::binary {

constexpr int deepest_nesting = 512;

inline std::vector<AddressRange> ranges_of(Dwarf_Die& die) {
    std::vector<AddressRange> ranges;
    Dwarf_Addr base = 0;
    AddressRange range;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &range.start, &range.end)) > 0;) {
        // Linkers move the debug info of discarded functions to address 0 or 1.
        if (range.start > 1 && range.start < range.end) ranges.push_back(range);
    }
    return ranges;
}

// Without the markers that its views stand for, gcc too gives an inlined call's first instruction as its entry.
inline bool knows_its_entry(Dwarf_Die& call, const std::vector<AddressRange>& ranges) {
    Dwarf_Addr entry = 0;
    return dwarf_entrypc(&call, &entry) == 0 &&
           (ranges.empty() || entry != ranges[0].start || dwarf_hasattr(&call, DW_AT_GNU_entry_view) != 0);
}

template <class Visit>
void for_each_child(Dwarf_Die& parent, Visit visit) {
    Dwarf_Die child;
    for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) visit(child);
}

// Definitions hide in namespaces, in modules, in other functions and in their local classes.
template <class Visit>
void for_each_function(Dwarf_Die& parent, const Visit& visit, int depth = 0) {
    if (depth > deepest_nesting) return;
    for_each_child(parent, [&](Dwarf_Die& child) {
        switch (dwarf_tag(&child)) {
            case DW_TAG_subprogram: visit(child); return for_each_function(child, visit, depth + 1);
            case DW_TAG_class_type:
            case DW_TAG_structure_type:
            case DW_TAG_union_type:
            case DW_TAG_enumeration_type:
            case DW_TAG_namespace:
            case DW_TAG_module:
            case DW_TAG_lexical_block: return for_each_function(child, visit, depth + 1);
            default: return;
        }
    });
}

inline uint64_t number_of(Dwarf_Attribute* attribute, uint64_t otherwise) {
    Dwarf_Word value = 0;
    return dwarf_formudata(attribute, &value) == 0 ? value : otherwise;
}

}  // namespace fulcrum::binary
