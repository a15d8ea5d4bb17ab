// The clock that probes read. The collector turns its ticks into nanoseconds.
#pragma once

#include <cstdint>

namespace fulcrum::wire {

// Without the barrier it could be read long before the instructions ahead of it have run.
inline uint64_t read_ticks() {
    uint64_t ticks = 0;
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

// The kernel's name for it, as a source of time.
constexpr const char* clock_source = "arch_sys_counter";

}  // namespace fulcrum::wire
