// What a profiled thread tells the collector. Runtime and collector come from one build, so these have no versions.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "cpu/registers.h"
#include "wire/basics.h"
#include "wire/causal/shares.h"
#include "wire/executable.h"
#include "wire/frame.h"
#include "wire/python.h"

namespace fulcrum::wire {

// A bool for which any byte is valid, since the program may have written over it.
struct Flag {
    constexpr Flag(bool value = false) : byte(value ? 1 : 0) {}
    constexpr operator bool() const { return byte != 0; }

    uint8_t byte;
};

enum class EventType : uint16_t {
    thread_start,
    thread_name,
    thread_end,
    module,
    sample,
    exec,
    exec_failed,
    counted,
    frames_met,
    plan_failed,
    warning,
    rank,
    region_met,
    python_found,
    python_code,
    kernel_met,
    sighted,
    site_seen,
    channel_named,
    glimpse,
    block_taken,
    block_released,
    jit_map_asked,
};

constexpr size_t max_frames = 1024;
constexpr size_t max_modules = 128;
constexpr size_t max_python_codes = 2048;
constexpr size_t max_event_size = 12 * size_t{1024};

using ThreadName = std::array<char, 16>;

inline std::string_view to_text(const ThreadName& name) { return {name.begin(), std::ranges::find(name, '\0')}; }

// The locks that a thread holds or is waiting for, each in the slot of its address. Others are 0.
using HeldLocks = std::array<uint64_t, 4>;

// Begins a thread's use of a ring, and forgets the ring's modules and previous stack.
struct ThreadStart {
    static constexpr auto type = EventType::thread_start;
    Nanos time;
    Nanos processor_time;  // Used before the runtime could tick: exec and the loader, or clone.
    Nanos user_time;       // That part of it, if it is long.
    int32_t tid;
    Flag adopted;  // Was already running for an unknown time.
    Flag ticking;
    ThreadName name;
    uint64_t held_locks;  // Their address, where they can be read while it is blocked.
};

struct ThreadRename {
    static constexpr auto type = EventType::thread_name;
    ThreadName name;
};

struct ThreadEnd {
    static constexpr auto type = EventType::thread_end;
    Nanos time;
    Nanos processor_time;
    Nanos kernel_unplaced;
    Nanos unsampled;
};

// The same for the same file in every process.
inline uint64_t module_key(std::span<const uint8_t> build_id, std::string_view path) {
    return build_id.empty() ? hash_bytes(path.data(), path.size()) : hash_bytes(build_id.data(), build_id.size());
}

// How the runtime names a module, in either kind of ring. The path follows.
struct ModuleNotice {
    static constexpr auto type = EventType::module;
    uint64_t bias;
    uint64_t start;  // Mapped from the module's file.
    uint64_t end;
    uint16_t slot;  // What this ring's later frames call it, or 0.
    Flag is_program;
    Flag wants_plan;  // The thread waits to learn of the module's probes.
    uint8_t build_id_size;
    std::array<uint8_t, 32> build_id;
};

// The frames that differ from the ring's previous stack follow, innermost first, as Frame.
struct Sample {
    static constexpr auto type = EventType::sample;
    Nanos time;
    Nanos processor_time;
    Nanos user;
    Nanos kernel_here;       // In a system call or page fault made from this stack.
    Nanos kernel_elsewhere;  // In the kernel, for a caller that is not known.
    Nanos kernel_pending;    // Still waiting for a caller. Counts only if this is the thread's last event.
    Nanos unsampled;         // Passed while the tick could not be delivered.

    uint16_t kept_frames;  // Outermost frames shared with the previous stack.
    uint8_t walk_end;      // unwind::WalkEnd
    Flag switches_often;
};

// The state of the thread at the sample that comes next. In a system call that may be on a descriptor, the path or the
// peer's sockaddr follows.
struct Glimpse {
    static constexpr auto type = EventType::glimpse;
    Nanos time;  // The sample's.
    unwind::Registers registers;
    unwind::Denormals denormals;
    HeldLocks locks;
    uint32_t processor;
    Flag is_address;
};

// A block of the heap that was picked as a sample. Its frames follow, innermost first.
struct BlockTaken {
    static constexpr auto type = EventType::block_taken;
    Nanos time;
    uint64_t address;
    uint64_t bytes;
    uint64_t interval;  // The mean number of bytes between two picks.
    uint8_t walk_end;   // unwind::WalkEnd
};

struct BlockReleased {
    static constexpr auto type = EventType::block_released;
    Nanos time;
    uint64_t address;
};

// Time that counts for the causal targets whose ids follow.
struct Counted {
    static constexpr auto type = EventType::counted;
    Nanos time;
    Nanos running;
    Nanos waiting;   // On the outside world.
    uint32_t zones;  // That the thread was inside.
};

// The ids of the targets that it counted for follow.
struct Sighted {
    static constexpr auto type = EventType::sighted;
    Nanos time;
    Sighting sighting;
};

// Frames follow that the collector should know of, though no sample may ever have them.
struct FramesMet {
    static constexpr auto type = EventType::frames_met;
};

// The innermost frames of a step's site follow. With a time, they are those of the one wait that ended then.
struct SiteSeen {
    static constexpr auto type = EventType::site_seen;
    Nanos time;
    uint32_t site;
};

// A path follows, or a peer's sockaddr.
struct ChannelNamed {
    static constexpr auto type = EventType::channel_named;
    uint64_t channel;
    Flag is_address;
};

struct PlanFailed {
    static constexpr auto type = EventType::plan_failed;
    uint8_t cause;  // ModuleProblem::Cause
};

// The rest of a sentence about the process follows.
struct PluginWarning {
    static constexpr auto type = EventType::warning;
};

struct RankKnown {
    static constexpr auto type = EventType::rank;
    uint32_t rank;
    uint32_t ranks;
};

// The thread waits to learn which zone, if any, is the region at this code. The start of its name follows.
struct RegionMet {
    static constexpr auto type = EventType::region_met;
    Frame code;
};

// In a causal run. The name follows, and its hash stands for it in the scope map.
struct KernelMet {
    static constexpr auto type = EventType::kernel_met;
};

struct PythonFound {
    static constexpr auto type = EventType::python_found;
    Python python;
};

// The runtime has had a JIT write /tmp/perf-PID.map, which is the collector's to remove.
struct JitMapAsked {
    static constexpr auto type = EventType::jit_map_asked;
};

// Says what `number` means in this ring's later Python frames. An unwind::PythonCode follows.
struct PythonCodeSeen {
    static constexpr auto type = EventType::python_code;
    uint32_t number;
};

// Process `pid` is about to become, or was just started as, the program whose path follows.
struct Exec {
    static constexpr auto type = EventType::exec;
    Nanos time;
    Nanos processor_time;  // Of the calling thread, when it is the one replaced.
    Nanos kernel_unplaced;
    int32_t pid;
    ExecutableKind kind;
};

struct ExecFailed {
    static constexpr auto type = EventType::exec_failed;
    int32_t pid;
};

}  // namespace fulcrum::wire
