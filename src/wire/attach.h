// What the guardian and a copy of the runtime tell each other, by way of the memory of the process that is attached to.
#pragma once

#include <atomic>
#include <climits>

#include "wire/handshake.h"

namespace fulcrum::wire {

// The name under which the loader knows a runtime that was put into a running process begins with this.
constexpr const char* injected_prefix = "/proc/thread-self/";

// Lies on the stack of a thread that is sent to run something, and ends in its way back. cpu/collect/errand_stub.S has
// the offsets.
struct Errand {
    uint64_t function;  // Gets the Errand and the thread's registers. 0 to load a library instead.
    uint64_t signal_mask;
    // Whether the system call that the thread goes back to fails with EINTR if a handler has run.
    enum : uint64_t { never, always, unless_restarting } ends_at_signal;

    uint64_t dlopen;
    uint64_t dlerror;
    uint64_t errno_location;
    std::array<char, 96> file_name;
    std::array<char, 80> path;

    uint64_t stub;
    uint64_t stub_size;
    uint64_t is_waiting;  // It goes back to a system call.
    uint64_t stack_top;   // 0 for the stack that the process began with.
    uint64_t stack_size;
    uint64_t blocked_meanwhile;
    uint64_t resume_at;
};

enum class Purpose : uint32_t { join, leave };
enum class Verdict : uint32_t { none, done, again, unreachable };

// All of a process's threads meet in the runtime, and the last to come does the work.
struct Gathering {
    static constexpr uint32_t called_off = 1U << 31;

    Purpose purpose;
    uint32_t threads;
    int32_t tick_signal;
    uint32_t arrived;
    uint32_t hazards;
    Verdict verdict;      // A futex.
    void* python_plugin;  // Its StartPlugin, if the guardian has loaded it.
    // What the runtime wants a thread to run afterwards, from a safe point.
    void (*sequel)(Errand&, const uint64_t* registers);
    Ticket ticket;
    std::array<char, PATH_MAX> runtime_path;
};

// The ELF header's entry point leads here, so that no symbol table is needed to find it.
struct Mailbox {
    // A copy from another release may be in the process, so change this with any of the layouts.
    static constexpr uint64_t this_version = 0x66756c6372756d01;

    uint64_t version;
    void (*run)(Errand&, const uint64_t* registers);
    const void* collector_present;  // The session's mutex, or null.
    uint32_t is_ready;              // To be joined.
    uint32_t is_in_use;             // It has changed the process, and not yet changed it back.
    uint32_t present;               // Threads on an errand.
    Gathering gathering;
};

}  // namespace fulcrum::wire
