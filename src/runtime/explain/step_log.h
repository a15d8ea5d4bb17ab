// What a thread keeps while a run is explained.
#pragma once

#include "wire/explain/step_ring.h"

namespace fulcrum::runtime {

struct StepLog {
    wire::StepRing* ring = nullptr;
    uint64_t stack_top = 0;
    uint64_t role = 0;
    uint32_t threads_started = 0;  // Since it last joined one.
    uint32_t turn = 0;             // Counts the steps that it has begun.
    bool is_writing = false;
    bool in_library = false;  // Whose own calls are no steps.
    bool has_waited = false;  // In its last step.

    // The CPU clock and the kernel's counts, as they were last read.
    clockid_t clock = 0;
    Nanos last = 0;  // The end of the last stretch.
    Nanos read_at = 0;
    Nanos ran = 0;
    uint64_t waits = 0;
    uint64_t preemptions = 0;
    uint64_t disk_reads = 0;
    uint32_t unchecked_calls = 0;  // That may have waited since then.
    uint16_t carried_flags = 0;    // Of code that led up to a call which was dropped.

    uint32_t brief_events = 0;
    uint32_t brief_events_at_tick = 0;
    Nanos brief_events_since = 0;
    bool is_flooding = false;
    std::array<uint64_t, 8> held = {};  // The locks whose taking was recorded.

    Nanos next_walk = 0;
    std::array<uint32_t, 256> walked = {};  // Sites.
};

}  // namespace fulcrum::runtime
