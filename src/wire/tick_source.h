// The ways in which a thread can be interrupted at intervals of its own processor time.
#pragma once

#include <linux/perf_event.h>

#include "wire/basics.h"

namespace fulcrum::wire {

enum class TickSource : uint8_t {
    perf,        // A perf event that raises SIGTRAP itself.
    perf_async,  // A perf event with O_ASYNC, for kernels whose `sigtrap` is missing or kills a thread that blocks it.
    timer,       // A POSIX processor-time timer, which ticks no faster than the kernel does.
};

// Travels with each tick, to tell it from a SIGTRAP that is the program's own.
constexpr uint64_t tick_mark = 0x66756c6372756d21;

// Counts in user mode only, so that a tick never interrupts a system call.
inline perf_event_attr tick_event(TickSource source, Nanos period) {
    perf_event_attr event = {};
    event.size = PERF_ATTR_SIZE_VER7;
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_TASK_CLOCK;
    event.sample_period = period;
    event.exclude_kernel = 1;
    event.exclude_hv = 1;
    event.disabled = 1;
    if (source == TickSource::perf) {
        event.sigtrap = 1;
        event.remove_on_exec = 1;
        event.sig_data = tick_mark;
    }
    return event;
}

}  // namespace fulcrum::wire
