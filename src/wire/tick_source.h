// The ways in which a thread can be interrupted at intervals of its own processor time.
#pragma once

#include <atomic>
#include <csignal>

#include "wire/basics.h"

namespace fulcrum::wire {

// Unhandled it is ignored, and debuggers pass it on without stopping. So a tick can neither kill nor halt a program.
constexpr int tick_signal = SIGURG;

enum class TickSource : uint8_t {
    perf,  // A perf event, which the collector holds. A timer stands in until then, and finds kernel time's callers.
    perf_only,  // For old kernels, whose timers interrupt system calls.
    timer,      // A POSIX processor-time timer, which ticks no faster than the kernel does.
};

// What the collector has done about the perf event of a ring's thread.
class PerfNotice {
public:
    // Changes whenever the event starts, stops or begins its period anew.
    uint64_t read() const { return word_.load(std::memory_order_relaxed); }
    static bool ticks_for(uint64_t word, int tid) { return static_cast<int32_t>(word) == tid; }

    // `tid` is 0 for no event.
    void post(int tid) { word_ = ((read() >> 32) + 1) << 32 | static_cast<uint32_t>(tid); }

private:
    std::atomic<uint64_t> word_;
};

}  // namespace fulcrum::wire
