// The clock that probes read. The collector turns its ticks into nanoseconds.
#pragma once

#include <cstdint>

namespace fulcrum::wire {

inline uint64_t read_ticks() { return __builtin_ia32_rdtsc(); }

}  // namespace fulcrum::wire
