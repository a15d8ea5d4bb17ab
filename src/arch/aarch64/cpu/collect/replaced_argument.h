// A system call's result takes the place of its first argument, which is needed to make the call again.
#pragma once

#include <sys/user.h>

#include <optional>
#include <string>

#include "unwind/memory.h"

namespace fulcrum::collect {

// For a thread that has just left a call. `seen` is what /proc had for its system call, just before it was stopped.
// None if the argument cannot be told, or if the result is from before a signal handler ran.
std::optional<uint64_t> replaced_argument(const std::string& seen, const user_regs_struct& now, unwind::Memory& memory);

}  // namespace fulcrum::collect
