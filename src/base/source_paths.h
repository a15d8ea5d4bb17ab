#pragma once

#include <cstdint>
#include <string_view>

#include "base/files.h"

namespace fulcrum {

// Headers and sources that belong to the compiler or the system, not to the user.
bool is_system_source(std::string_view path);
// The same for the source of code that is interpreted, or that a JIT has made.
bool is_system_script(std::string_view path);

bool is_system_library(std::string_view path);
bool is_system_program(std::string_view path);

// Stricter, for code in any module: distributions record relative paths for their own libraries.
inline bool is_users_source(std::string_view path) { return path.starts_with("/") && !is_system_source(path); }

// Of a language, or of a way to run in parallel, wherever it is installed. Its time is rightly its callers'.
bool is_runtime_library(std::string_view path);

// By its file name.
bool is_gpu_library(std::string_view path);
bool is_c_library(std::string_view name);
bool is_mpi_library(std::string_view name);
bool is_openmp_library(std::string_view name);

// The one rule by which every mode tells whose a library is.
enum class Owner : uint8_t {
    user,
    package,  // In a place that a package manager fills. It may still be the user's, if it was built here.
    language,
};
Owner owner_of_library(std::string_view path);

// With no line tables, only the name tells that a function came from the language's library.
bool is_library_name(std::string_view name);

// Not for a name such as /dev/stdin, which meant another file to the compiler than it would now.
Descriptor open_source(const std::string& path);

}  // namespace fulcrum
