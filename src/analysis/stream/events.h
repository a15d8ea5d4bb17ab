// What happened, and when. Threads, functions, stacks and sites are indexes in Symbols.
#pragma once

#include <span>
#include <string_view>

#include "analysis/results/breakdown.h"
#include "recording/records.h"

namespace fulcrum::analysis {

// What the recording knew of a sampled stack, beyond its places.
struct SampleOrigin {
    recording::Id module = 0;  // Of its innermost frame.
    recording::Label root = recording::Label::none;
    bool is_unnamed = false;
    bool has_callers = false;
    bool is_polling = false;
    recording::Id frame = 0;  // The innermost that is code.
    recording::Label leaf = recording::Label::none;
    bool is_team_worker = false;  // Its thread was started by OpenMP.
};

inline const recording::Clues no_clues;

struct Sample {
    uint32_t thread = 0;
    uint32_t stack = 0;
    recording::Activity activity = recording::Activity::running;
    Nanos time = 0;
    Nanos weight = 0;  // For a perf event, a count.
    Nanos spread = 0;  // The span before `time` that its weight is a part of.
    SampleOrigin origin = {};
    const recording::Clues* clues = &no_clues;

    bool is_running() const { return activity == recording::Activity::running; }
};

// A probe costs a fraction of a nanosecond more or less, so traced time is kept in sixty-fourths of one.
using FineTime = uint64_t;
constexpr FineTime fine_per_nanosecond = 64;

struct DeviceWork;

// A call, a run of a region, or a piece of a device's work.
struct Call {
    uint32_t thread = 0;
    uint32_t depth = 0;
    uint32_t function = 0;
    uint32_t stack = 0;          // A function that calls itself stays at one stack.
    uint32_t callers_stack = 0;  // Only as it is entered.
    wire::Category category = wire::Category::host;
    bool is_region = false;
    bool is_new = true;         // And not one that goes on from before, unseen or in another piece.
    bool is_timed = false;      // It was seen to begin, and once it is left, to end.
    bool ended_unseen = false;  // By a jump into code that has no probes.
    Nanos began = 0;
    Nanos ended = 0;
    // The same moments on the thread's own clock, which leaves out the profiler's time.
    FineTime clock_began = 0;
    FineTime clock_ended = 0;
    FineTime in_callees = 0;
    Nanos nanoseconds_in_callees = 0;
    // For a call in a coroutine that was resumed: the time that it had run, and how long ago it first began.
    FineTime ran_before = 0;
    Nanos age = 0;
    std::span<const Annotation> annotations = {};
    const DeviceWork* work = nullptr;  // If it is a device's.

    // Rounded so that the parts of a call add up to it.
    Nanos total() const { return clock_ended / fine_per_nanosecond - clock_began / fine_per_nanosecond; }
    Nanos self() const { return total() - nanoseconds_in_callees; }
    // A thread has one track for its calls and one for its regions.
    uint32_t track() const { return 2 * thread + (is_region ? 1 : 0); }
};

// A lock, or anything else on which threads wait for each other. Its totals are those so far.
struct SyncObject {
    uint32_t number = 0;  // It passes to another after Sink::retire.
    wire::OperationKind kind = wire::OperationKind::mutex;
    uint32_t pid = 0;
    uint64_t address = 0;
    std::string name;   // Of a static one.
    std::string label;  // That, or else its address.
    uint64_t uses = 0;
    uint64_t unfinished_waits = 0;
    Nanos held = 0;
};

// A wait, a hold of a lock or a call on a file, as far as it lies in the filter's window.
struct Span {
    enum class Kind : uint8_t { wait, hold, io };
    struct Waker {
        uint32_t thread;
        uint32_t site;
        Nanos time;
    };
    // The part of a wait for which a site had the lock. Site 0 stands for a holder that was not seen.
    struct Blame {
        uint32_t site;
        Nanos time;
    };

    Kind kind = Kind::wait;
    wire::OperationKind operation = wire::OperationKind::mutex;
    uint32_t thread = 0;
    Nanos began = 0;
    Nanos ended = 0;
    std::string_view object;  // The lock, the file, or the thread that was joined.
    uint32_t site = 0;
    const SyncObject* lock = nullptr;
    std::optional<Waker> waker = {};
    std::span<const Blame> blamed = {};
    std::string_view call = {};  // Only on files.
    uint64_t bytes = 0;

    bool was_woken_meanwhile() const { return waker && waker->time >= began && waker->time <= ended; }
};

// One thread let another go on.
struct Edge {
    enum class Kind : uint8_t { wake, message, launch };

    Kind kind = Kind::wake;
    uint32_t from = 0;
    uint32_t to = 0;  // For a launch, a device's queue.
    Nanos sent = 0;
    Nanos arrived = 0;
    Nanos waited = 0;
    uint64_t bytes = 0;
    uint32_t site = 0;  // Where it was woken or launched from.
};

// A call on a file, on a device or on the placement of memory, that ended in the filter's window.
struct LibraryCall {
    wire::OperationKind operation = wire::OperationKind::file_other;
    std::string_view name;
    std::string_view file;
    uint32_t site = 0;
    Nanos duration = 0;
    uint64_t bytes = 0;
    bool failed = false;
};

// The thread, the sites and the stack are always those that took the block.
struct Allocation {
    enum class Kind : uint8_t { taken, released, leaked };

    Kind kind = Kind::taken;
    uint32_t thread = 0;
    Nanos time = 0;
    uint64_t address = 0;
    uint64_t bytes = 0;
    uint32_t stack = 0;  // Only its innermost few frames.
    uint32_t site = 0;
    uint32_t longer_site = 0;
    // In its process, once a block has been taken.
    uint64_t bytes_in_use = 0;
    uint64_t bytes_of_site = 0;
    // A sample of the heap stands for several blocks, and `bytes` is for all of them.
    uint64_t blocks = 1;
    uint64_t size = 0;  // Of each.
};

struct DeviceWork {
    std::string_view device;
    wire::DeviceKind kind = wire::DeviceKind::kernel;
    std::string_view name;
    Nanos began = 0;
    Nanos duration = 0;
    uint64_t bytes = 0;
    std::optional<uint32_t> launcher;
    uint32_t site = 0;
    wire::KernelShape shape = {};
    uint32_t device_number = 0;
    Nanos launched = 0;
};

struct ThreadChange {
    enum class Kind : uint8_t { began, ended, joined };

    Kind kind = Kind::began;
    uint32_t thread = 0;
    Nanos time = 0;
    std::optional<uint32_t> by = {};  // Its creator, or its joiner.
    wire::Birth birth = wire::Birth::unknown;
    uint32_t parent_pid = 0;
    std::string_view program = {};
};

// A counter's value, or a mark.
struct Note {
    uint32_t thread = 0;
    Nanos time = 0;
    std::string_view name;
    std::optional<double> value;
};

// A point on the curve of a metric. It holds until the next of its name.
struct MetricPoint {
    std::string_view name;
    Nanos time = 0;
    double value = 0;
};

}  // namespace fulcrum::analysis
