#pragma once

#include <string_view>

namespace fulcrum {

// Headers and sources that belong to the compiler or the system, not to the user.
bool is_system_source(std::string_view path);

bool is_system_library(std::string_view path);

// Stricter, for code in any module: distributions record relative paths for their own libraries.
inline bool is_users_source(std::string_view path) { return path.starts_with("/") && !is_system_source(path); }

}  // namespace fulcrum
