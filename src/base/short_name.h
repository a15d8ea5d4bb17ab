#pragma once

#include <string>

namespace fulcrum {

// A long name with its template arguments left out.
std::string short_name(const std::string& name);

}  // namespace fulcrum
