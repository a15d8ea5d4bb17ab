// One MPI call in progress. A trace is told what it did, and an experiment what it waited for.
#pragma once

#include <atomic>

#include "plugins/mpi/requests.h"

namespace fulcrum::plugins::mpi {

struct Function {
    const char* name;
    std::atomic<uint16_t> number = 0;  // From 1, once the collector knows of it.
};

struct EmptyPolls {
    Function* function;
    uint64_t count = 0;
    Nanos time = 0;
};

// Reading the clock twice costs about as much as a poll, so one poll is timed for several, and for more in a long wait.
// Their number is odd, to keep out of step with a loop that polls two things.
class PollTiming {
public:
    // How many polls the next one stands for, or 0 if it is not to be timed.
    uint32_t next_weight() {
        if (--countdown_ != 0) return 0;
        const uint32_t weight = stride_;
        polls_ += weight;
        countdown_ = stride_ = std::clamp<uint64_t>(polls_ / least_timed | 1, shortest_stride, longest_stride);
        return weight;
    }

    void end_wait() {
        polls_ = 0;
        if (std::exchange(stride_, shortest_stride) != shortest_stride) countdown_ = countdown_ % shortest_stride + 1;
    }

private:
    static constexpr uint32_t shortest_stride = 7;
    static constexpr uint32_t longest_stride = 61;
    // So the polls after the last timed one are at most 3% of a long wait.
    static constexpr uint32_t least_timed = 32;

    uint64_t polls_ = 0;
    uint32_t stride_ = shortest_stride;
    uint32_t countdown_ = shortest_stride;
};

struct ThreadCalls {
    // An address and not a flag, since an error handler may jump out of the call.
    uint64_t outer_frame = 0;
    std::vector<MPI_Request> requests;
    std::vector<Status> statuses;
    std::vector<EmptyPolls> polls;  // Since the last call.
    PollTiming poll_timing;
    wire::Moment first_poll;  // Of those that follow each other closely.
    int64_t last_poll = INT64_MIN / 2;
    std::array<std::pair<const void*, bool>, 64> is_binding = {};
};

// A program may poll millions of times a second, so all that a poll does when it finds nothing is inline.
class Call {
public:
    static inline std::atomic<bool> is_initialised = false;
    static inline std::atomic<bool> any_was_cancelled = false;

    // While MPI starts or stops it works with its own threads and with the launcher, so its inner calls are steps.
    static void begin_set_up();
    // Once MPI has started.
    static void take_place();

    // Null for a call that is not followed, such as one that the library makes to itself.
    [[gnu::always_inline]] static ThreadCalls* enter(const void* frame, bool initialises) {
        if (!is_initialised && !initialises) return nullptr;
        ThreadCalls* thread = own_calls_ != nullptr ? own_calls_ : add_thread();
        if (reinterpret_cast<uint64_t>(frame) < thread->outer_frame) return nullptr;
        thread->outer_frame = reinterpret_cast<uint64_t>(frame);
        return thread;
    }

    Call(ThreadCalls& thread, Function& function, const void* caller, const void* frame)
        : function_(function), caller_(caller), frame_(reinterpret_cast<uint64_t>(frame)), thread_(thread) {}
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    void begin();
    // `begin` follows only if it finds something.
    [[gnu::always_inline]] void begin_poll() {
        if (host->traces) poll_weight_ = thread_.poll_timing.next_weight();
        if (poll_weight_ != 0) poll_began_ = poll_clock();
    }
    void end();
    [[gnu::always_inline]] void end_poll() {
        const Nanos time = poll_weight_ != 0 ? poll_weight_ * (poll_clock() - poll_began_) : 0;
        if (has_begun_) return end();
        thread_.outer_frame = 0;
        for (EmptyPolls& polls : thread_.polls) {
            if (polls.function != &function_) continue;
            ++polls.count;
            polls.time += time;
            return;
        }
        note_poll(time);
    }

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
        if (requests == nullptr || count <= 0) return {};
        if (count == 1) return {&(one_request_ = *requests), 1};
        if (thread_.requests.size() < static_cast<size_t>(count)) make_room_for_requests(count);
        return {thread_.requests.data(), std::copy_n(requests, count, thread_.requests.data())};
    }
    MPI_Status* room_for_statuses(int count) { return count <= 1 ? &one_status_ : room_for_many(count); }

private:
    static ThreadCalls* add_thread();
    // Not the tick counter, whose readings overlap with so short a call, and miss a third of a busy wait.
    static Nanos poll_clock();
    void make_room_for_requests(int count);
    MPI_Status* room_for_many(int count);
    void add(const wire::MpiEffect& effect);
    void emit_effects(wire::TraceEvent type);
    void trace_beginning();
    // The first of its function since the last call, or any that is not traced.
    void note_poll(Nanos time);
    void depends_on(wire::Moment cause);

    static inline constinit thread_local ThreadCalls* own_calls_ = nullptr;

    Function& function_;
    const void* caller_;
    uint64_t frame_;
    ThreadCalls& thread_;
    bool has_begun_ = false;
    uint32_t poll_weight_ = 0;
    Nanos poll_began_ = 0;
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
