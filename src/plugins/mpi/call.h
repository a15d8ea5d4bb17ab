// One MPI call in progress. A trace is told what it did, and an experiment what it waited for.
#pragma once

#include <atomic>

#include "plugins/mpi/requests.h"

namespace fulcrum::plugins::mpi {

struct Function {
    const char* name;
    std::atomic<uint16_t> number = 0;  // From 1, once the collector knows of it.
};

struct ThreadCalls;

class Call {
public:
    static inline std::atomic<bool> is_initialised = false;
    static inline std::atomic<bool> any_was_cancelled = false;

    // While MPI starts or stops it works with its own threads and with the launcher, so its inner calls are steps.
    static void begin_set_up();
    // Once MPI has started.
    static void take_place();

    // Null for a call that is not followed, such as one that the library makes to itself.
    static ThreadCalls* enter(const void* frame, bool initialises);

    Call(ThreadCalls& thread, Function& function, const void* caller, const void* frame)
        : function_(function), caller_(caller), frame_(reinterpret_cast<uint64_t>(frame)), thread_(thread) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    void begin();
    // `begin` follows only if it finds something.
    void begin_poll();
    void end();

    // Before the message leaves.
    void will_send(const Communicator* communicator, int peer, int tag) const;

    // `kind` is a send, a receive or a probe, or a put or a get.
    void transferred(wire::MpiKind kind, const Communicator* communicator, int peer, int tag, uint64_t bytes);
    // After `transferred`, for a send that goes on until its request completes.
    void began_send(const Communicator* communicator, int peer, int tag, MPI_Request request);
    void received(wire::MpiKind kind, const Communicator* communicator, const MPI_Status& status);
    void used_file(wire::MpiKind kind, uint64_t bytes) { add({bytes, kind, 0, 0, 0}); }
    // With a request, it has only begun.
    void joined(wire::MpiKind kind, Communicator* communicator, int root, uint64_t bytes, const MPI_Request* request);
    void completed(MPI_Request request, const MPI_Status& status);

    // Both last until the call ends.
    std::span<const MPI_Request> copy_of(const MPI_Request* requests, int count) {
        return count == 1 && requests != nullptr ? std::span(&(one_request_ = *requests), 1)
                                                 : copy_of_many(requests, count);
    }
    MPI_Status* room_for_statuses(int count) { return count <= 1 ? &one_status_ : room_for_many(count); }

private:
    std::span<const MPI_Request> copy_of_many(const MPI_Request* requests, int count);
    MPI_Status* room_for_many(int count);
    void add(const wire::MpiEffect& effect);
    void emit_effects(wire::TraceEvent type);
    void trace_beginning();
    void count_poll();
    void depends_on(wire::Moment cause);

    Function& function_;
    const void* caller_;
    uint64_t frame_;
    ThreadCalls& thread_;
    bool has_begun_ = false;
    Nanos poll_began_ = 0;  // If this poll is timed.
    wire::Moment entered_;
    wire::Moment cause_;
    MPI_Request one_request_;
    Status one_status_;
    size_t effect_count_ = 0;
    std::array<wire::MpiEffect, 16> effects_;
};

// Only a message of some size keeps its sender waiting for the receive to be posted, unless the send is synchronous.
constexpr uint64_t smallest_that_waits = 1024;

uint64_t bytes_in(const MPI_Status& status);

}  // namespace fulcrum::plugins::mpi
