#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fulcrum::binary {

// The source's name for a C, C++, Rust or Fortran symbol: qualified, with no parameter list and no return type.
// A compiler's clone of a function gets that function's name.
std::string source_name(std::string_view symbol);

// A name of over 1,024 bytes loses its template arguments, and then its end. A hash keeps it apart from others.
std::string within_limit(std::string name);

// What a function with no symbol goes by.
std::string name_by_offset(std::string_view module, uint64_t address);

bool is_mangled(std::string_view symbol);

}  // namespace fulcrum::binary
