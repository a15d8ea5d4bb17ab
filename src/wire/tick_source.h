// The ways in which a thread can be interrupted at intervals of its own processor time.
#pragma once

#include <atomic>
#include <csignal>

#include "wire/basics.h"

namespace fulcrum::wire {

// Unhandled, both are ignored, so a tick cannot kill a program. gdb passes them on without stopping.
constexpr int usual_tick_signal = SIGURG;
// For a process that reads the usual one from a signalfd, as PostgreSQL's do.
constexpr int spare_tick_signal = SIGWINCH;

// Travels with a timer's tick, to tell it from a signal that is the program's own.
constexpr uint64_t tick_mark = 0x66756c6372756d21;

enum class Tick : uint8_t { none, perf, timer };

// Of one of those two signals: `none` if it is the program's own.
inline Tick classify_tick(const siginfo_t& info) {
    // A socket's urgent data comes as SI_KERNEL.
    if (info.si_code == POLL_IN) return Tick::perf;
    const bool marked = reinterpret_cast<uint64_t>(info.si_value.sival_ptr) == tick_mark;
    return info.si_code == SI_TIMER && marked ? Tick::timer : Tick::none;
}

enum class TickSource : uint8_t {
    perf,  // A perf event, which the collector holds. A timer stands in until then, and finds kernel time's callers.
    perf_only,  // For old kernels, whose timers interrupt system calls.
    timer,      // A POSIX processor-time timer, which ticks no faster than the kernel does.
};

// What a ring's thread wants of its perf event, and what the collector has done. Each side writes its own word and then
// reads the other's, so an event cannot start unseen after the thread has asked for none.
class PerfNotice {
public:
    // Changes whenever the event starts, stops or begins its period anew.
    uint64_t read() const { return word_; }
    static bool ticks_for(uint64_t word, int tid) { return static_cast<int32_t>(word) == tid; }

    // `tid` is 0 for no event.
    void post(int tid) { word_ = ((read() >> 32) + 1) << 32 | static_cast<uint32_t>(tid); }

    // The signal for the event to send, or 0 for no event.
    void want(int signal) { wanted_ = signal; }
    int wanted() const {
        const int signal = wanted_;
        return signal == usual_tick_signal || signal == spare_tick_signal ? signal : 0;
    }

private:
    std::atomic<uint64_t> word_;
    std::atomic<int> wanted_;
};

}  // namespace fulcrum::wire
