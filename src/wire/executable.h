// Whether the runtime can be preloaded into a program, judged from its file. Allocates nothing.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fulcrum::wire {

enum class ExecutableKind : uint8_t {
    preloadable,
    missing,
    statically_linked,
    privileged,           // Set-user-ID or set-group-ID: the loader ignores preloads.
    foreign,              // Another processor or another loader, which would complain or fail.
    go,                   // Go's runtime takes over every signal behind libc's back, and dies of a tick.
    runtime_unreachable,  // The process can no longer read the runtime's file.
    traced,               // A debugger would stop at every tick.
    sandboxed,            // A seccomp filter may kill it for the runtime's system calls.
    other_profiler,       // A fulcrum inside the run has taken this program for itself.
};

// Follows "#!" lines.
ExecutableKind classify_executable(const char* path);

// Finds `name` as execvp does, in the folders of `search_path` (null for the default). Returns `name`, `buffer` or
// null.
const char* find_in_path(const char* name, const char* search_path, char* buffer, size_t size);

}  // namespace fulcrum::wire
