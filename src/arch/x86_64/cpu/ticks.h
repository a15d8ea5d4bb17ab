// The clock that probes read. The collector turns its ticks into nanoseconds.
#pragma once

#include <cstdint>

namespace fulcrum::wire {

inline uint64_t read_ticks() { return __builtin_ia32_rdtsc(); }

// The kernel's name for it, as a source of time.
constexpr const char* clock_source = "tsc";

}  // namespace fulcrum::wire
