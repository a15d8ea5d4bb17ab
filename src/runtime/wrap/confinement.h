#pragma once

namespace fulcrum::runtime {

// `filter` is a sock_fprog, or null for seccomp's strict mode.
void before_seccomp(const void* filter);

}  // namespace fulcrum::runtime
