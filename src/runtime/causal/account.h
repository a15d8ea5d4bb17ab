// One thread's part of the causal ledger.
#pragma once

#include "wire/causal/probes.h"
#include "wire/causal/scope_map.h"

namespace fulcrum::runtime {

// A thread's stay in a function that has probes, or in a region.
struct Stay {
    uint64_t frame = 0;  // The stack pointer at the function's entry, or how deep the region is nested.
    Nanos began = 0;     // Virtual, for latency.
    Nanos jumped = 0;    // Virtual: when the function left by a jump whose end may not be seen.
};

struct Account {
    wire::Targets last_targets;
    Nanos credit_advanced = 0;  // Processor time that hand-overs credited ahead of the ticks.
    Nanos advanced_since_tick = 0;
    Nanos advanced_at = 0;
    Nanos settled_at = 0;  // When the block's `accounted_until` was read.
    uint32_t span = 0;     // What closes the thread's span in the ledger, if it has one.

    // In the frame of the wrapper or probe that is keeping the account just now, which ticks leave to it. An address,
    // not a flag, since a jump or a cancellation may never come back.
    uint64_t kept_from = 0;
    bool waits_in_library = false;  // Perhaps by spinning, which no faster code would shorten.

    uint32_t brackets = 0;  // That it is inside.
    std::array<Stay, wire::ProbeTable::most_brackets> stays;
    Nanos bracket_credited_until = 0;  // Processor time, or 0 if the selected bracket is not running.
    uint32_t guards = 0;
    std::array<uint8_t, 64> guarded_regions = {};

    Nanos uncounted_calls = 0;  // Time in calls whose stacks were not walked.
    uint64_t slow_calls = 0;    // A bit for each descriptor whose last call was long.
    long blocks_at_timeout = 0;
    Nanos overslept = 0;
    Nanos frames_sent_at = 0;
};

}  // namespace fulcrum::runtime
