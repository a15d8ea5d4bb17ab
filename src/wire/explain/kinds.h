// What a thread can do that bears on another. Recordings keep these numbers, so new ones go at the end.
#pragma once

#include <cstdint>

namespace fulcrum::wire {

// Each says what a step's `object`, `other` and `amount` are, where it has them.
enum class StepKind : uint8_t {
    began,          // Its ticket, its parent's pid, its own tid. Its site is the part that it plays.
    thread_ended,   // Its pthread_t.
    process_ended,  // Streams may still be flushed after it.
    exec,
    start,  // Of a thread or a fork, with the ticket that it gives.
    spawn,  // The amount is the child's pid.
    shell,  // system().
    join,   // A pthread_t.
    reap,   // The amount is the child's pid, or 0 if that is not known.
    kill,   // The amount is the pid, or 0 for a thread.

    lock,
    read_lock,
    unlock,
    await,   // A condition, and its mutex.
    signal,  // A condition.
    take,    // A semaphore. The amount is its value afterwards.
    post,
    barrier,  // The amount is how many threads it is for.
    futex_wait,
    futex_wake,

    read,   // A channel. The amount is bytes.
    write,  // The same.
    close,
    connect,  // The address that is listened on, and the new channel.
    accept,   // The same.
    pair,     // The two channels of a socketpair.
    poll,
    signal_wait,
    sleep,
    disk,  // A channel, if there is one.

    team_wait,     // In OpenMP, between two pieces of work.
    library_call,  // Of MPI's, or one that waits for a device.
    // Effects come just before the wait or the call that had them.
    send,  // The object's Nth receive needs its Nth send.
    receive,
    announce,
    await_all,  // Needs all that has been announced on the object.
    set_up,     // With an object, the library begins to start or to stop. Without one, it has finished.

    request_began,  // Its id or 0. The amount is its progress point, from 1.
    request_ended,
    // Told by whichever thread learns of it, as two steps. The object of the first is the launch, and of the second
    // what is announced. Their others are its two times, their amount is its queue, and their site a hash of its name.
    device_work,
    joining_run,  // The runtime's own start in a process.

    // Only the analysis makes these.
    spin,    // Samples show a loop that polls.
    moment,  // What this thread had done when another's spin ended.
    cut,     // It was killed, or the recording ended.
};

constexpr StepKind last_recorded_step = StepKind::joining_run;

constexpr bool is_effect(StepKind kind) { return kind >= StepKind::send && kind <= StepKind::set_up; }

namespace step_flag {
enum : uint16_t {
    blocked_before = 1 << 0,  // In the code that led up to it, where no wrapper saw the wait.
    disk_before = 1 << 1,     // That code read from a disk.
    blocked = 1 << 2,         // In the call. Only calls of some length are checked.
    timed_out = 1 << 3,
    failed = 1 << 4,
    unfinished = 1 << 5,
    unpaired = 1 << 6,  // The other end of this hold of a lock is not recorded.
    to_all = 1 << 7,    // A signal.
    spins = 1 << 8,
    of_before = blocked_before | disk_before,
};
}

// Whether a step from before the time that is recorded still matters.
constexpr bool outlasts_its_time(StepKind kind, uint16_t flags) {
    return kind <= StepKind::exec || (kind >= StepKind::connect && kind <= StepKind::pair) ||
           (flags & step_flag::unfinished) != 0;
}

// What a descriptor leads to. A channel's number has this above its low `channel_bits`.
enum class ChannelKind : uint8_t { none, file, device, timer, pipe, event, socket, network };
constexpr unsigned channel_bits = 40;

constexpr uint64_t channel_number(ChannelKind kind, uint64_t identity) {
    return uint64_t{static_cast<uint8_t>(kind)} << channel_bits | identity % (uint64_t{1} << channel_bits);
}
constexpr ChannelKind kind_of_channel(uint64_t number) { return static_cast<ChannelKind>(number >> channel_bits & 7); }

// Another thread of the run may be at its other end.
constexpr bool is_stream(ChannelKind kind) { return kind >= ChannelKind::pipe; }

// A connection over a network goes by its two ports, so that both ends agree on it.
constexpr uint64_t network_channel(uint16_t from, uint16_t to) {
    return channel_number(ChannelKind::network, uint64_t{from} << 16 | to);
}
constexpr uint64_t reverse_of(uint64_t network) {
    return network_channel(static_cast<uint16_t>(network), static_cast<uint16_t>(network >> 16));
}

// Shorter stretches are not worth a reading of the CPU clock, and are taken to have run.
constexpr uint64_t long_stretch = 40'000;

}  // namespace fulcrum::wire
