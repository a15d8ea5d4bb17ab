#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fulcrum::binary {

// The source's name for a C, C++, Rust or Fortran symbol: qualified, with no parameter list and no return type.
// A compiler's clone of a function gets that function's name.
std::string source_name(std::string_view symbol);

// What a function with no symbol goes by.
std::string name_by_offset(std::string_view module, uint64_t address);

bool is_mangled(std::string_view symbol);

}  // namespace fulcrum::binary
