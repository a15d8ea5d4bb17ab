// What a traced thread says besides its calls. Each is written as pieces, then one slot with its time and stack
// pointer.
#pragma once

#include "wire/events.h"
#include "wire/trace/kinds.h"

namespace fulcrum::wire {

enum class TraceEvent : uint8_t {
    thread_began,
    thread_named,
    thread_ended,
    leaving,
    signal_stack,
    stack_switch,
    module_loaded,
    module_unloaded,
    problem,
    push,
    pop,
    instant,
    file_named,
    note,
    calibrated,
    calls_open,
    mpi_named,
    mpi_began,
    mpi_effects,
    mpi_ended,
    team_ended,
    kokkos_use,
    python_named,
    python_step,
    device_named,
    device_work,
};

constexpr unsigned event_size_bits = 13;
constexpr size_t longest_text = 1024;
constexpr size_t call_site_depth = 24;
constexpr uint32_t calibration_probes = 200;

struct StackBounds {
    uint64_t low = 0;
    uint64_t high = 0;

    bool holds(uint64_t address) const { return address - low < high - low; }
    bool operator==(const StackBounds&) const = default;
};

// For a new program, its path follows.
struct ThreadBegan {
    static constexpr auto type = TraceEvent::thread_began;
    StackBounds stack;
    uint64_t handle;  // pthread_t
    int32_t tid;
    int32_t creator_pid;
    int32_t creator_tid;
    Birth birth;
    Flag process_stopped;  // Which a forked child inherits.
    ThreadName name;
};

struct ThreadNamed {
    static constexpr auto type = TraceEvent::thread_named;
    uint64_t handle;
    ThreadName name;
};

struct ThreadEnded {
    static constexpr auto type = TraceEvent::thread_ended;
    ThreadName name;
};

// The process is about to exit or exec, or has found that it cannot and stays.
struct Leaving {
    static constexpr auto type = TraceEvent::leaving;
    enum How : uint8_t { cancelled, exits, execs };
    How how;
};

struct SignalStack {
    static constexpr auto type = TraceEvent::signal_stack;
    StackBounds bounds;
};

// The slot has the stack pointer that is switched to. `bounds` is empty if it is not known.
struct StackSwitch {
    static constexpr auto type = TraceEvent::stack_switch;
    StackBounds bounds;
};

struct ModuleLoaded : ModuleNotice {
    static constexpr auto type = TraceEvent::module_loaded;
};

struct ModuleUnloaded {
    static constexpr auto type = TraceEvent::module_unloaded;
    uint64_t start;
};

struct ModuleProblem {
    static constexpr auto type = TraceEvent::problem;
    enum Cause : uint8_t { no_room, not_writable, code_differs, too_many_modules, own_allocator, sanitized };
    uint64_t module_start;
    Cause cause;
};

// Follows the probes by which their cost is measured.
struct Calibrated {
    static constexpr auto type = TraceEvent::calibrated;
};

// The thread was running before it was traced. Its frames follow, innermost first.
struct CallsOpen {
    static constexpr auto type = TraceEvent::calls_open;
    struct Call {
        uint64_t address;
        uint64_t stack;  // At its entry.
    };
    uint64_t count;
};

// Begins a region or a wrapped call. Its name follows, and then the addresses of its call site.
struct Push {
    static constexpr auto type = TraceEvent::push;
    uint64_t object;  // For a region, code that it is named after, if any.
    uint16_t name_size;
    OperationKind kind;
    Category category = Category::host;  // Only a plugin has more to say than `kind` does.
};

// For a region, its name follows.
struct Pop {
    static constexpr auto type = TraceEvent::pop;
    uint64_t amount;
    uint64_t object;  // If it was not known at the push.
    OperationKind kind;
    Flag failed;
};

// Something that takes no time worth knowing. The addresses of its call site follow.
struct Instant {
    static constexpr auto type = TraceEvent::instant;
    uint64_t object;
    uint64_t amount;
    OperationKind kind;
    Flag gives;
};

// The path follows.
struct FileNamed {
    static constexpr auto type = TraceEvent::file_named;
    uint64_t object;
};

// The name follows, and then any text.
struct Note {
    static constexpr auto type = TraceEvent::note;
    uint64_t bits;  // Of an integer or a double.
    uint16_t name_size;
    NoteKind kind;
};

}  // namespace fulcrum::wire
