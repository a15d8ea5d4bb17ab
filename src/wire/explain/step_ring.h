// A thread's steps, on their way to the collector. It follows the thread's main ring, to which ticks write at any
// moment.
#pragma once

#include <array>
#include <atomic>

#include "wire/basics.h"
#include "wire/explain/kinds.h"

namespace fulcrum::wire {

struct alignas(cache_line) Step {
    Nanos began = 0;
    Nanos ended = 0;
    uint64_t object = 0;
    uint64_t other = 0;
    // The thread's CPU clock at each end, or 0 where it was not read.
    Nanos clock_began = 0;
    Nanos clock_ended = 0;
    uint32_t amount = 0;
    uint32_t site = 0;
    uint16_t flags = 0;
    StepKind kind = StepKind::began;
};

struct StepRing {
    static constexpr size_t capacity = (512 * size_t{1024} - cache_line) / sizeof(Step) - 2;

    alignas(cache_line) std::atomic<uint64_t> written;
    std::atomic<uint64_t> lost;
    alignas(cache_line) std::atomic<uint64_t> read;
    // The call that the thread is in, if `began` is not 0. It is read only once the thread can no longer write.
    Step pending;
    std::array<Step, capacity> steps;
};

static_assert(sizeof(StepRing) == 512 * size_t{1024});

}  // namespace fulcrum::wire
