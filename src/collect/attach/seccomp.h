// Whether a seccomp filter would put up with the runtime.
#pragma once

#include <linux/filter.h>

#include <span>
#include <vector>

namespace fulcrum::collect {

// Whether any of this processor's system calls, with any arguments, could end in more than an error.
bool may_kill(std::span<const sock_filter> filter);

// Those of a thread that ptrace has stopped, one after the other. It needs CAP_SYS_ADMIN, and is empty without.
std::vector<std::vector<sock_filter>> filters_of(int tid);

}  // namespace fulcrum::collect
