// The runtime's life in one process, and its link to the collector.
#pragma once

#include <climits>

#include "wire/environment.h"
#include "wire/handshake.h"
#include "wire/session.h"

namespace fulcrum::runtime {

// Moves forward only, until a collector attaches. `disabled` follows a failure; `finalized` the end of the recording.
enum class Phase : uint8_t { pre_init, init, active, disabled, finalized };

struct Process {
    std::atomic<Phase> phase;
    int pid;  // Differs from getpid() in a vfork child, which shares this memory.
    uint32_t key;
    wire::Session* session;
    wire::Causal* causal;       // Null in other modes.
    wire::TraceControl* trace;  // Likewise.
    bool explains;
    bool is_injected;      // Into a process that was running, in place of being preloaded.
    bool is_gathered;      // All other threads stand still, wherever they were, with whatever locks they had.
    wire::Causal* points;  // For its progress points and probes, which explain uses too. Otherwise null.
    std::atomic<bool> trace_stopped;
    std::atomic<bool> is_sandboxed;  // So any system call of ours could kill it.
    // On a page that the kernel clears in a child, so a fork that bypassed libc leaves the runtime off.
    std::atomic<bool>* owns_rings;
    wire::Ticket ticket;
    std::array<char, PATH_MAX> runtime_path;
    std::array<char, PATH_MAX> program_path;

    wire::Control& control() const { return session->control; }
    wire::Injection injection() const { return {runtime_path.data(), ticket.socket_name.data()}; }
};

extern Process process;

// Notices, too, when the collector has finished or died.
bool recording();

// Not by nanosleep, which would make the kernel forget how to resume a sleep of the program's that attaching cut short.
inline void nap(Nanos length) {
    timespec time = to_timespec(length);
    raw_syscall(SYS_ppoll, nullptr, 0, &time, nullptr, 0);
}

// For as long as `is_waiting` and the collector is there, but a collector that is stopped must not hold the program up.
template <class IsWaiting>
void await_collector(IsWaiting is_waiting) {
    for (int naps = 0; naps < 2000 && process.control().recording() && is_waiting(); ++naps) nap(millisecond);
}

// Once the thread that does it is profiled: asks for the probes of the modules that are there.
void patch_loaded_modules();

// For good. Other threads stop their ticks at the next one.
void switch_off();

// True in a vfork child, and in a child of a fork that bypassed libc.
bool in_borrowed_memory();

// False after a chroot or a change of user, when the loader would print an error instead of preloading.
bool runtime_reachable();

// Together these make a forked child a process of the run in its own right.
void before_fork();
void after_fork_in_child();

}  // namespace fulcrum::runtime
