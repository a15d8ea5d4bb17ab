#pragma once

#include <string_view>

namespace fulcrum {

// Headers and sources that belong to the compiler or the system, not to the user.
bool is_system_source(std::string_view path);

}  // namespace fulcrum
