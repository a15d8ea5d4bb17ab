#pragma once

#include <elfutils/libdw.h>

#include <string>

namespace fulcrum::binary {

// The entry that an inlined copy, a clone or an out-of-line definition describes.
Dwarf_Die abstract_origin_of(Dwarf_Die die);

// The entry that says where a function is declared. gcc says so for a lambda only on its closure's type.
Dwarf_Die declaring_entry(Dwarf_Die die);

// The name of a function's entry, in the form that source_name gives to a symbol. `symbol` is its symbol, if known.
std::string function_name(Dwarf_Die die, const char* symbol);

}  // namespace fulcrum::binary
