#pragma once

#include <string>

namespace fulcrum::binary {

// If the file is a CPython interpreter, under any of the names that a virtual environment gives it, the minor version.
// Otherwise 0. Before 3.11 the version is not told, and counts as 10.
unsigned python_version_of(const std::string& path);

}  // namespace fulcrum::binary
