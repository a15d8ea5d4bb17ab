#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fulcrum {

// A long name with its template arguments left out.
std::string short_name(const std::string& name);

// Functions that a linker has folded into one go by all of their names, with this between.
constexpr std::string_view between_twins = " | ";
std::vector<std::string_view> twins_in(std::string_view name);

}  // namespace fulcrum
