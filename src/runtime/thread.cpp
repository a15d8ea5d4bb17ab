#include "runtime/thread.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <new>

#include "cpu/runtime/context.h"
#include "cpu/runtime/probes.h"
#include "runtime/causal/delays.h"
#include "runtime/clock.h"
#include "runtime/connection.h"
#include "runtime/explain/memory_steps.h"
#include "runtime/held_locks.h"
#include "runtime/memory.h"
#include "runtime/process.h"
#include "runtime/program_signal.h"
#include "runtime/signal_stack.h"
#include "runtime/stack_switches.h"

// Where the main thread's stack began, from the loader.
extern void* main_stack_top asm("__libc_stack_end");

namespace fulcrum::runtime {

constinit thread_local Thread this_thread = {};

namespace {

// A block's mapping: guard page, signal stack, handler stack, ThreadBlock. Only the pages touched cost memory.
// The signal stack is roomy because the program's SA_ONSTACK handlers land on it too.
constexpr size_t signal_stack_size = 256 * size_t{1024};
constexpr size_t handler_stack_size = 32 * size_t{1024};
constexpr size_t block_offset = largest_page_size + signal_stack_size + handler_stack_size;

pthread_key_t exit_key;
std::atomic<ThreadBlock*> newest_block;

// The first free block in the low 48 bits. The rest counts changes, so that a stale compare-and-swap fails.
std::atomic<uint64_t> free_blocks;
constexpr uint64_t one_change = uint64_t{1} << 48;

ThreadBlock* block_in(uint64_t head) { return reinterpret_cast<ThreadBlock*>(head % one_change); }
uint64_t with_block(uint64_t head, ThreadBlock* block) {
    return head - head % one_change + one_change + reinterpret_cast<uint64_t>(block);
}

ThreadBlock* new_block() {
    char* memory = map_private(block_offset + sizeof(ThreadBlock));
    if (memory == nullptr) return nullptr;
    raw_syscall(SYS_mprotect, memory, largest_page_size, PROT_NONE);
    auto* block = new (memory + block_offset) ThreadBlock;
    while (!newest_block.compare_exchange_weak(block->made_before, block)) {
    }
    return block;
}

// Ours is the first key, so it asks for further rounds to let the program's own destructors be sampled. The last of
// libc's four is left to the sanitizers.
void at_thread_exit(void* value) {
    constexpr uint8_t rounds = 3;
    if (++this_thread.exit_rounds < rounds) {
        pthread_setspecific(exit_key, value);
    } else {
        end_thread();
    }
}

Nanos user_time() {
    rusage usage = {};
    raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_utime.tv_sec * second + usage.ru_utime.tv_usec * microsecond;
}

// glibc keeps a thread's descriptor at the top of its stack, whoever allocated that.
uint64_t top_of_own_stack() {
    const auto here = reinterpret_cast<uint64_t>(__builtin_frame_address(0));
    constexpr uint64_t near = 1 << 20;
    for (const void* top : {__builtin_thread_pointer(), main_stack_top}) {
        if (reinterpret_cast<uint64_t>(top) - here < near) return reinterpret_cast<uint64_t>(top);
    }
    return 0;
}

}  // namespace

stack_t ThreadBlock::signal_stack() {
    return {reinterpret_cast<char*>(this) - handler_stack_size - signal_stack_size, 0, signal_stack_size};
}

InternalScope::InternalScope() {
    const uint64_t all = ~uint64_t{0};
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask_, sizeof mask_);
    was_enabled_ = this_thread.state == ThreadState::enabled;
    if (was_enabled_) this_thread.state = ThreadState::internal;
}

InternalScope::~InternalScope() {
    if (was_enabled_ && this_thread.state == ThreadState::internal) this_thread.state = ThreadState::enabled;
    fulcrum_restore_mask(&mask_);
}

// A key's destructor runs however a thread ends, and needs no frame of ours under the thread's routine.
bool prepare_threads() { return pthread_key_create(&exit_key, at_thread_exit) == 0; }

ThreadBlock* acquire_block() {
    uint64_t head = free_blocks;
    while (block_in(head) != nullptr &&
           !free_blocks.compare_exchange_weak(head, with_block(head, block_in(head)->next_free))) {
    }
    return block_in(head) != nullptr ? block_in(head) : new_block();
}

void release_block(ThreadBlock* block) {
    uint64_t head = free_blocks;
    do {
        block->next_free = block_in(head);
    } while (!free_blocks.compare_exchange_weak(head, with_block(head, block)));
}

[[gnu::noinline]] void begin_thread(ThreadBlock* block, Origin origin, uint64_t stack_top) {
    const Nanos used_before = thread_processor_time();
    InternalScope internal;
    // A sanitizer's start-up code can reach a wrapper, and so have the thread adopted, before its routine is called.
    if (this_thread.state != ThreadState::unknown) {
        if (block == nullptr) return;
        if (block->blocks_tick_signal) set_program_blocks_tick(true, internal.mask_to_restore());
        block->parentage = {};
        return release_block(block);
    }
    this_thread.state = ThreadState::disabled;
    const bool inherits_block = block != nullptr && block->blocks_tick_signal;
    if (block == nullptr) block = acquire_block();
    if (block != nullptr && block->ring == nullptr) block->ring = claim_ring();
    if (block == nullptr || block->ring == nullptr) {
        ++process.control().threads_without_ring;
        return;
    }
    block->ticker = {};
    block->split = {};
    block->depth = 0;
    block->faults = {};
    block->python.codes = 0;
    if (stack_top == 0) stack_top = top_of_own_stack();
    block->space.reset(stack_top);
    raw_syscall(SYS_prctl, PR_GET_NAME, block->name.data());
    this_thread.block = block;
    // For a later key libc allocates, and an attached thread may have been stopped inside malloc.
    constexpr pthread_key_t keys_in_descriptor = 32;
    if (origin != Origin::attached || exit_key < keys_in_descriptor) pthread_setspecific(exit_key, block);
    install_signal_stack(block->signal_stack());
    make_tick_deliverable(internal.mask_to_restore(), inherits_block);

    const bool ticking = origin == Origin::attached || block->ticker.start(block->ring->perf_notice(), block->split);
    const auto tid = static_cast<int32_t>(raw_syscall(SYS_gettid));
    if (explains()) begin_steps(*block, tid, stack_top);
    block->ring->write(wire::ThreadStart{now(), used_before, used_before > millisecond ? user_time() : 0, tid,
                                         origin != Origin::started, ticking, block->name,
                                         reinterpret_cast<uint64_t>(&held_locks)});
    block->accounted_until = thread_processor_time();
    if (process.causal != nullptr) join_experiments(*block, tid, stack_top);
    this_thread.state = ThreadState::enabled;
    if (process.trace != nullptr) begin_tracing_thread(*block, stack_top);
}

void end_thread() {
    if (this_thread.block == nullptr) return;
    leave_experiments();
    if (explains()) {
        end_library_step();
        note_step(StepKind::thread_ended, {}, object_at(current_pthread(), false));
    }
    InternalScope internal;
    end_tracing_thread();
    ThreadBlock* block = std::exchange(this_thread.block, nullptr);
    this_thread.state = ThreadState::completed;
    if (!*process.owns_rings) return;
    // With the tick blocked behind our back, the time since the last one need not have been the kernel's.
    const bool tick_blocked = (internal.mask_to_restore() & tick_bit) != 0;
    const Nanos last_tick = block->accounted_until;
    const Nanos pending = block->split.pending();
    // On a busy processor a thread can keep running just between the kernel's ticks, and then its timer never fires.
    const bool may_have_missed = tick_blocked || !block->ticker.uses_perf();
    const Nanos kernel = pause_ticks(*block);
    const Nanos unsampled = may_have_missed ? block->accounted_until - last_tick : 0;
    block->ring->write(wire::ThreadEnd{now(), block->accounted_until, tick_blocked ? pending : kernel, unsampled});
    discard_pending_tick();
    withdraw_signal_stack();
    release_block(block);
}

uint64_t top_of_first_stack() { return reinterpret_cast<uint64_t>(main_stack_top); }

void stop_all_timers() {
    for (ThreadBlock* block = newest_block; block != nullptr; block = block->made_before) block->ticker.stop();
}

void unmap_all_rings() {
    for (ThreadBlock* block = newest_block; block != nullptr; block = block->made_before) {
        if (wire::Ring* ring = std::exchange(block->ring, nullptr))
            raw_syscall(SYS_munmap, ring, process.control().ring_stride);
        if (block->writer != nullptr) *block->writer = {};
    }
}

void forget_thread() {
    ThreadBlock* block = std::exchange(this_thread, {}).block;
    held_locks = {};
    detach_writer();
    if (block == nullptr) return;
    withdraw_signal_stack();
    block->blocks_tick_signal = false;
    release_block(block);
}

ThreadBlock* enabled_thread() {
    if (this_thread.state == ThreadState::unknown && recording() && !in_borrowed_memory()) {
        begin_thread(nullptr, Origin::adopted);
    }
    return this_thread.state == ThreadState::enabled ? this_thread.block : nullptr;
}

[[gnu::noinline]] std::span<const wire::Frame> walk_from_here(ThreadBlock& block, size_t most_frames) {
    struct Walk {
        ThreadBlock& block;
        unwind::Registers registers;
        std::span<wire::Frame> frames;
    } start = {block, current_registers(), std::span(block.stacks[block.current_stack ^ 1]).first(most_frames)};
    const auto walk = [](void* argument) {
        auto& [own, registers, frames] = *static_cast<Walk*>(argument);
        frames = frames.first(walk_own_stack(own, registers, frames).depth);
    };
    fulcrum_call_on_stack(&start, walk, block.handler_stack_top());
    return start.frames;
}

Nanos pause_ticks(ThreadBlock& block) {
    const Nanos used = thread_processor_time();
    block.split.add(saturating_sub(used, std::exchange(block.accounted_until, used)));
    const Nanos kernel = block.split.finish(block.ticker.uses_perf());
    block.ticker.stop();
    return kernel;
}

void resume_ticks(ThreadBlock& block, Nanos least_until_first) {
    block.ticker.stop();
    if (recording()) block.ticker.start(block.ring->perf_notice(), block.split, least_until_first);
    block.accounted_until = thread_processor_time();
}

ThreadBlock* forget_parent_threads() {
    free_blocks = 0;
    ThreadBlock* block = std::exchange(this_thread, {}).block;
    newest_block = block;
    if (block != nullptr) {
        block->made_before = nullptr;
        block->ticker = {};
        block->ring = nullptr;
        block->blocks_tick_signal = false;
    }
    return block;
}

}  // namespace fulcrum::runtime
