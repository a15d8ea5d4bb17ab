// The layout of each version of CPython that fulcrum knows.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "wire/python.h"

namespace fulcrum::unwind {

using wire::PythonLayout;

constexpr const char* known_pythons = "3.11 to 3.15";

bool is_known_python(unsigned minor_version);

// `version` is Py_Version, and `runtime` is _PyRuntime. Empty for other versions.
std::optional<PythonLayout> python_layout(uint64_t version, const void* runtime);

}  // namespace fulcrum::unwind
