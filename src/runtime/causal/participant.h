// What a thread keeps for a causal run.
#pragma once

#include "wire/causal/account.h"
#include "wire/causal/probes.h"

namespace fulcrum::runtime {

// Where a thread hands over. The depth of its stack tells the callers of one helper function apart.
struct Site {
    const void* code = nullptr;
    const void* frame = nullptr;
    uint64_t number = 0;  // For what has no code of its own.

    // The same in every run, wherever the code and the stack are mapped.
    uint64_t name(uint64_t stack_top) const {
        const uint64_t depth = frame != nullptr ? stack_top - reinterpret_cast<uint64_t>(frame) : 0;
        return wire::mixed(depth * least_page_size + reinterpret_cast<uint64_t>(code) % least_page_size, number);
    }

    // The other end of the same call.
    Site after() const { return {code, frame, number ^ 1}; }
};

// The caller of the function in which it stands, also as the default of an argument.
#define FULCRUM_SITE \
    ::fulcrum::runtime::Site { __builtin_return_address(0), __builtin_dwarf_cfa() }

// A thread's visit in a function that has probes, or in a region.
struct ZoneVisit {
    uint64_t frame = 0;  // The stack pointer at the function's entry, or how deep the region is nested.
    Nanos began = 0;     // Virtual, for latency.
    Nanos jumped = 0;    // Virtual: when the function left by a jump whose end may not be seen.
};

struct Participant {
    uint64_t stack_top = 0;
    Nanos next_look = 0;           // At the progress points.
    uint32_t turn = 0;             // Counts the times that it has accounted.
    uint32_t threads_started = 0;  // Since it last joined one.

    // In the frame that is keeping the account just now, which ticks and signal handlers leave to it. An address, not a
    // flag, since a jump or a cancellation may never come back.
    uint64_t kept_from = 0;
    bool is_pausing = false;
    bool begins_requests = false;
    bool waits_in_library = false;  // Perhaps by spinning, which no faster code would shorten.

    wire::Account account;

    // Locks, visits and probes, which may be too frequent to be hand-overs.
    uint32_t brief_events = 0;
    Nanos brief_events_since = 0;
    bool is_flooding = false;

    bool is_in_probe = false;
    uint32_t zones = 0;  // That it is inside.
    std::array<ZoneVisit, wire::ProbeTable::most_zones> visits;
    uint32_t guards = 0;
    std::array<uint8_t, 64> guarded_regions = {};

    Nanos unlooked_waits = 0;  // Waits on the outside world since a stack was last walked for one.
    Nanos frames_sent_at = 0;
};

// While one is alive, the account is its owner's alone.
class Keeping {
public:
    [[gnu::always_inline]] explicit Keeping(Participant& thread) : thread_(thread) {
        thread.kept_from = reinterpret_cast<uint64_t>(__builtin_dwarf_cfa());
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    ~Keeping() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        thread_.kept_from = 0;
    }
    Keeping(const Keeping&) = delete;
    Keeping& operator=(const Keeping&) = delete;

private:
    Participant& thread_;
};

}  // namespace fulcrum::runtime
