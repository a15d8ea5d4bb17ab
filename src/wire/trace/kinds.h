// The kinds of thing that a trace holds. Recordings keep these numbers, so new ones go at the end.
#pragma once

#include <array>
#include <cstdint>

namespace fulcrum::wire {

enum class Birth : uint8_t { unknown, thread, fork, exec };

// What a span or an instant is about. To "give" is to unlock, signal, post, arrive or free.
enum class OperationKind : uint8_t {
    region,
    guarded_region,  // Of a C++ scope guard, whose pop has no name.
    mutex,
    read_lock,
    write_lock,
    spin_lock,
    condition,
    semaphore,
    barrier,
    futex,
    join,
    creation,
    file_read,
    file_write,
    file_other,
    allocation,
    placement,
    device_call,  // Its object is the number of the launch that it makes, if any.
    device_wait,
};

constexpr bool is_region(OperationKind kind) { return kind <= OperationKind::guarded_region; }
constexpr bool is_lock(OperationKind kind) { return kind >= OperationKind::mutex && kind <= OperationKind::futex; }
constexpr bool is_held(OperationKind kind) { return kind >= OperationKind::mutex && kind <= OperationKind::spin_lock; }
constexpr bool is_file(OperationKind kind) {
    return kind >= OperationKind::file_read && kind <= OperationKind::file_other;
}

constexpr bool is_of_device(OperationKind kind) {
    return kind == OperationKind::device_call || kind == OperationKind::device_wait;
}

// What a call or a region is a part of. A region that nothing else claims is the user's.
enum class Category : uint8_t {
    host,
    user,
    python,
    pthread,
    mpi,
    ucx,
    shmem,
    numa,
    openmp,
    kokkos,
    roctx,
    hip,
    nccl,
    cuda,
    opencl,
    kernel,
    copy,
    hsa,
    count
};

enum class DeviceKind : uint8_t { kernel, to_device, to_host, on_device, some_copy, fill, other };

// How a kernel was launched, and what it needs of a multiprocessor. All is 0 where the back end does not tell.
struct KernelShape {
    std::array<uint32_t, 3> blocks = {};
    std::array<uint32_t, 3> threads = {};  // Of a block.
    uint32_t shared_bytes = 0;             // Of a block.
    uint16_t registers = 0;                // Of a thread.
    uint16_t occupancy = 0;                // The most that these allow, in ten-thousandths.

    uint64_t block_count() const { return uint64_t{blocks[0]} * blocks[1] * blocks[2]; }
    uint64_t thread_count() const { return uint64_t{threads[0]} * threads[1] * threads[2]; }
};
constexpr unsigned full_occupancy = 10'000;

constexpr bool is_copy(DeviceKind kind) { return kind >= DeviceKind::to_device && kind <= DeviceKind::fill; }

// What an MPI call did.
enum class MpiKind : uint8_t {
    send,
    receive,
    probe,  // Found the message that the channel's next receive will take.
    put,
    get,
    file_read,
    file_write,
    polls,          // Earlier calls that found nothing. The amount is their number.
    started,        // The collective or receive that follows began this long ago, in an earlier call.
    synchronising,  // A collective that no rank leaves before all have come.
    all_to_all,
    from_root,
    to_root,
    send_begun,  // The send before it goes on after this call.
    send_ended,  // Such a send is complete. From the plugin, the amount of both stands for its request.
    polling,     // How long this function's empty polls took. It moves the call's beginning, and is not kept.
};

constexpr bool is_collective(MpiKind kind) { return kind >= MpiKind::synchronising && kind <= MpiKind::to_root; }
constexpr bool is_of_sender(MpiKind kind) { return kind == MpiKind::send || kind >= MpiKind::send_begun; }
constexpr bool is_of_message(MpiKind kind) { return kind <= MpiKind::probe || is_of_sender(kind); }

enum class KokkosKind : uint8_t {
    section,
    deep_copy,
    allocation,
    release,
    parallel_for,
    parallel_reduce,
    parallel_scan,
    fence
};

// fulcrum.h passes these too.
enum class NoteKind : uint8_t {
    push,
    pop,
    integer,
    real,
    text,
    counter,
    mark,
    start_process,
    stop_process,
    start_thread,
    stop_thread,
    push_guarded,
    pop_guarded,
    // Between these, a thread's Python calls count as their callers' own time.
    hide_calls,
    show_calls,
};

}  // namespace fulcrum::wire
