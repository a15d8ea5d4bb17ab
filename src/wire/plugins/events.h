// What plugins add to a trace.
#pragma once

#include "wire/trace/events.h"

namespace fulcrum::wire {

// Comes before the first use of `call`. The name follows.
struct MpiNamed {
    static constexpr auto type = TraceEvent::mpi_named;
    uint16_t call;
};

// Fills one piece. If `caller` is 0, the addresses of the call site follow.
struct [[gnu::packed]] MpiBegan {
    static constexpr auto type = TraceEvent::mpi_began;
    uint64_t caller;
    uint32_t call;
};

// Any number of these make up an `mpi_ended` event, and the `mpi_effects` events before it. Ranks are the world's.
struct MpiEffect {
    static constexpr unsigned size_bits = 24;

    uint64_t amount : 56;  // Bytes, unless the kind says otherwise.
    MpiKind kind : 8;
    uint64_t communicator;  // The same in all of its ranks. Its low `size_bits` are their number.
    uint32_t peer;          // Or the root.
    uint32_t tag;           // Or the collective's number in its communicator, or the call that polled.
};

// The same at both ends of a message, and small enough for any MPI's tags. Messages of two channels that share a
// number may be paired crosswise, but never so that one arrives before it is sent.
inline uint32_t channel_of(uint64_t communicator, uint32_t tag) {
    return (static_cast<uint32_t>(communicator * 0x9e3779b97f4a7c15 >> 49) + tag) % (1 << 15);
}

// One run of an OpenMP parallel region, told by the thread that began it. Times are in ticks.
struct TeamEnded {
    static constexpr auto type = TraceEvent::team_ended;
    uint64_t code;
    uint64_t elapsed;
    uint64_t work;  // Of all threads, outside barriers.
    uint64_t most_work;
    uint32_t threads;
    uint32_t busiest;
};

// Its label follows, and then its memory space.
struct KokkosUse {
    static constexpr auto type = TraceEvent::kokkos_use;
    uint64_t ticks;
    uint64_t bytes;
    uint16_t label_size;
    KokkosKind kind;
};

// Comes before the first use of `number`. An unwind::PythonCode follows.
struct PythonNamed {
    static constexpr auto type = TraceEvent::python_named;
    uint64_t address;
    uint32_t number;
};

// Fills one piece.
struct PythonStep {
    static constexpr auto type = TraceEvent::python_step;
    // At a `switch_over` the thread goes on with another stack of Python frames, such as a greenlet's. The calls that
    // are `open` on it may follow, outermost first.
    enum Kind : uint32_t { call, resumption, end, suspension, await, switch_over, open };
    uint32_t number;
    uint32_t activation;  // Tells the frame from others that are alive. For a stack it is the outermost frame's.
    Kind kind : 8;
    uint32_t instruction : 24;  // Of an await.
};

enum class Backend : uint8_t { opencl, cuda, hip, hsa, nccl };

// The name follows.
struct DeviceNamed {
    static constexpr auto type = TraceEvent::device_named;
    uint16_t device;
    Backend backend;
};

// Something that a device has finished. Its name follows.
struct DeviceWork {
    static constexpr auto type = TraceEvent::device_work;
    Nanos began = 0;  // On the host's clock.
    Nanos ended = 0;
    uint64_t bytes = 0;
    uint32_t launch = 0;
    uint32_t queue = 0;
    uint16_t device = 0;
    Backend backend = Backend::opencl;
    DeviceKind kind = DeviceKind::kernel;
    KernelShape shape = {};
};

constexpr uint64_t launch_object(Backend backend, uint32_t launch) {
    return launch != 0 ? uint64_t{launch} << 8 | static_cast<uint8_t>(backend) : 0;
}

}  // namespace fulcrum::wire
