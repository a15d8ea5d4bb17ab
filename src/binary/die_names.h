#pragma once

#include <elfutils/libdw.h>

#include <string>
#include <unordered_map>
#include <vector>

namespace fulcrum::binary {

// The entry that an inlined copy, a clone or an out-of-line definition describes.
Dwarf_Die abstract_origin_of(Dwarf_Die die);

class DieNames {
public:
    // The entry that says where a function is declared. gcc says so for a lambda only on its closure's type.
    Dwarf_Die declaring_entry(Dwarf_Die die);

    // The name of a function's entry, in the form that source_name gives to a symbol. `symbol` is its symbol, if known.
    std::string function_name(Dwarf_Die die, const char* symbol);

private:
    std::vector<Dwarf_Die> scopes_around(Dwarf_Die die);  // Outermost first.
    std::string qualified_name(Dwarf_Die die, int depth);

    std::unordered_map<const void*, std::vector<Dwarf_Die>> children_;
    size_t kept_ = 0;
};

}  // namespace fulcrum::binary
