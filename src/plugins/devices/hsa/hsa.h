// HSA, the layer under HIP and under OpenMP's offloading to AMD's GPUs. It is a part of HIP's plugin.
#pragma once

#include "plugins/devices/hsa/signals.h"

namespace fulcrum::plugins::devices {

// The function by which the runtime knows the library. It is not wrapped.
constexpr const char* hsa_mark = "hsa_amd_profiling_get_dispatch_time";

void wrap_hsa(wire::Library library);

// While it is set, it gets the last kernel that the thread submits. Those before are the runtime's own.
inline constinit thread_local Watch* launched_by_hip = nullptr;

}  // namespace fulcrum::plugins::devices
