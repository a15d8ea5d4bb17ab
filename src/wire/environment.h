// The variables that bring the runtime into a new program. It takes them out again before the program can look.
// Nothing here allocates, since the caller may be a vfork child.
#pragma once

#include <cstddef>

namespace fulcrum::wire {

constexpr const char* session_variable = "FULCRUM_SESSION";
constexpr const char* preload_variable = "LD_PRELOAD";
constexpr const char* asan_variable = "ASAN_OPTIONS";
// Without it, AddressSanitizer exits when it is not the first library loaded.
constexpr const char* asan_setting = "verify_asan_link_order=0";

struct Injection {
    const char* runtime_path;
    const char* ticket;
};

// The value of a variable, or null.
const char* find_variable(char* const* environment, const char* name);

// Builds a copy of `environment` with the variables added, in `space` of at least `injected_size` bytes.
size_t injected_size(char* const* environment, const Injection& injection);
char** inject(char* const* environment, const Injection& injection, void* space);

// Undoes `inject` in place. Changed entries are written to `space`, of at least `withdrawn_size` bytes, and the old
// strings stay as they are, because sanitizers read their options from those later.
size_t withdrawn_size(char* const* environment);
void withdraw(char** environment, char* space);

}  // namespace fulcrum::wire
