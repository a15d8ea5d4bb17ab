// The records that a trace adds, under the rules of records.h.
//
// In the trace stream, each thread's blocks are in order, and all other records are in the order in which they ended.
#pragma once

#include "recording/record.h"
#include "wire/trace/kinds.h"

namespace fulcrum::recording {

enum class CallableKind : uint8_t {
    function,
    function_part,  // The compiler split it off, so a call from its own function is not a new call.
    library_call,
    wrapper,
    region,
};

// Says more about a frame that calls use. All but functions have their name here.
struct Callable : Record<20> {
    Id frame = 0;
    CallableKind kind = CallableKind::function;
    std::string name;
    wire::Category category = wire::Category::host;
    FULCRUM_FIELDS(frame, kind, name, category)
};

// Its calls are missing from `time` on.
struct Throttled : Record<21> {
    Id frame = 0;
    Nanos time = 0;
    FULCRUM_FIELDS(frame, time)
};

// With different names, in one run of a region.
constexpr size_t most_annotations = 4096;

struct Annotation {
    Id name = 0;
    wire::NoteKind kind = wire::NoteKind::integer;
    uint64_t bits = 0;  // Of a signed integer or a double.
    std::string text;
    FULCRUM_FIELDS(name, kind, bits, text)
};

// A stretch of one thread's calls, or of its regions, that can be read by itself. call_steps.h has the encoding.
struct CallBlock : Record<22, Stream::trace> {
    Id thread = 0;
    bool of_regions = false;
    Nanos time = 0;
    uint32_t probe_picoseconds = 0;
    std::vector<Id> open;  // Frames, outermost first.
    std::string steps;
    std::string times;
    std::vector<Annotation> annotations;
    FULCRUM_FIELDS(thread, of_regions, time, probe_picoseconds, open, steps, times, annotations)
};

struct CallSite : Record<23> {
    Id id = 0;
    std::vector<Id> frames;  // Innermost first.
    FULCRUM_FIELDS(id, frames)
};

// Of a file, a counter, a mark or an annotation.
struct Name : Record<24> {
    Id id = 0;
    std::string text;
    FULCRUM_FIELDS(id, text)
};

// `object` is an address in the thread's process, the Name of a file, or the Thread that was joined.
struct Operation : Record<25, Stream::trace> {
    Id thread = 0;
    wire::OperationKind kind = wire::OperationKind::mutex;
    bool gives = false;
    uint64_t object = 0;
    Nanos end = 0;
    Nanos duration = 0;
    uint64_t amount = 0;
    Id site = 0;
    Id call = 0;  // The frame of the wrapper, for one that took time.
    bool failed = false;
    bool unfinished = false;  // The thread was taken out of the call, or the recording stopped. It counts as failed.
    FULCRUM_FIELDS(thread, kind, gives, object, end, duration, amount, site, call, failed, unfinished)
};

// A counter's value, or a mark.
struct Note : Record<26, Stream::trace> {
    Id thread = 0;
    Nanos time = 0;
    Id name = 0;
    wire::NoteKind kind = wire::NoteKind::mark;
    uint64_t bits = 0;
    FULCRUM_FIELDS(thread, time, name, kind, bits)
};

struct ThreadEvent : Record<27, Stream::trace> {
    Id thread = 0;
    Nanos time = 0;
    bool ends = false;
    wire::Birth birth = wire::Birth::unknown;
    Id creator = 0;  // The thread that made it, forked it or became it.
    uint32_t parent_pid = 0;
    std::string program;
    FULCRUM_FIELDS(thread, time, ends, birth, creator, parent_pid, program)
};

// Some events from before `time` have been dropped. Samples count from the first ForgetStacks that is left.
struct Trimmed : Record<28> {
    Nanos time = 0;
    FULCRUM_FIELDS(time)
};

struct TraceSettings : Record<29> {
    bool samples = false;
    bool locks = false;
    bool io = false;
    bool memory = false;
    FULCRUM_FIELDS(samples, locks, io, memory)
};

// The threads with this Thread::image have all ended.
struct ImageEnded : Record<30, Stream::trace> {
    Id image = 0;
    bool by_exec = false;
    FULCRUM_FIELDS(image, by_exec)
};

// A coroutine or a greenlet was suspended. The site's frames are the chain of calls that waited together.
struct Await : Record<64, Stream::trace> {
    Id thread = 0;
    Id site = 0;
    Nanos end = 0;
    Nanos duration = 0;
    bool unfinished = false;
    FULCRUM_FIELDS(thread, site, end, duration, unfinished)
};

// One run of an OpenMP parallel region.
struct Team : Record<42, Stream::trace> {
    Id thread = 0;
    Id region = 0;  // Its frame.
    Nanos end = 0;
    Nanos duration = 0;
    Nanos work = 0;  // Of all its threads, outside barriers.
    Nanos most_work = 0;
    uint32_t threads = 0;
    uint32_t busiest = 0;
    FULCRUM_FIELDS(thread, region, end, duration, work, most_work, threads, busiest)
};

struct KokkosUse : Record<43, Stream::trace> {
    Id thread = 0;
    wire::KokkosKind kind = wire::KokkosKind::section;
    Id label = 0;  // Names.
    Id space = 0;
    Nanos end = 0;
    Nanos duration = 0;
    uint64_t bytes = 0;
    FULCRUM_FIELDS(thread, kind, label, space, end, duration, bytes)
};

struct DeviceQueue : Record<47> {
    static constexpr uint32_t not_recorded = UINT32_MAX;

    Id id = 0;
    uint32_t pid = 0;
    std::string device;
    uint32_t ordinal = 0;                   // among the queues of its process
    uint32_t device_number = not_recorded;  // Among the devices of its back end.
    FULCRUM_FIELDS(id, pid, device, ordinal, device_number)
};

struct KernelShape : wire::KernelShape {
    FULCRUM_FIELDS(blocks[0], blocks[1], blocks[2], threads[0], threads[1], threads[2], shared_bytes, registers,
                   occupancy)
};

// These come when the device's library tells of them, which may be long after their end, and out of order.
struct DeviceWork : Record<48, Stream::trace> {
    Id queue = 0;
    wire::DeviceKind kind = wire::DeviceKind::kernel;
    Id name = 0;
    Nanos time = 0;
    Nanos duration = 0;
    uint64_t bytes = 0;
    // Of the call that launched it, if that is known.
    Id thread = 0;
    Id site = 0;
    Nanos delay = 0;  // From its beginning to `time`.
    KernelShape shape = {};
    FULCRUM_FIELDS(queue, kind, name, time, duration, bytes, thread, site, delay, shape)
};

// The name of a static lock.
struct Variable : Record<31> {
    Id image = 0;
    uint64_t address = 0;
    std::string name;
    FULCRUM_FIELDS(image, address, name)
};

}  // namespace fulcrum::recording
