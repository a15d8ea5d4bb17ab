// The runtime's life in one thread.
#pragma once

#include <csignal>

#include "runtime/causal/participant.h"
#include "runtime/explain/step_log.h"
#include "runtime/live_space.h"
#include "runtime/python_frames.h"
#include "runtime/ticker.h"
#include "runtime/trace/lifetime.h"
#include "runtime/walk_budget.h"
#include "unwind/walker.h"

namespace fulcrum::runtime {

enum class ThreadState : uint8_t { unknown, enabled, internal, completed, disabled };

// A thread's page faults so far, and its processor time when they were counted.
struct FaultCount {
    long count = 0;
    Nanos used = 0;
};

// A thread's memory. Blocks are pooled and never unmapped, and each keeps its ring.
struct ThreadBlock {
    std::atomic<ThreadBlock*> next_free = nullptr;
    ThreadBlock* made_before = nullptr;
    wire::Ring* ring = nullptr;
    Writer* writer = nullptr;  // Only when tracing.

    // What the creating thread hands to the new one.
    void* routine = nullptr;
    void* argument = nullptr;
    bool blocks_tick_signal = false;
    bool is_exempt = false;
    uint64_t role = 0;
    uint64_t ticket = 0;  // By which its first step names the step that started it.
    Parentage parentage;

    Ticker ticker;
    TimeSplit split;
    WalkBudget walks;
    Nanos accounted_until = 0;  // Processor time.
    FaultCount faults;
    Participant causal;
    StepLog steps;
    wire::ThreadName name = {};
    LiveSpace space;

    // The last stack that reached the ring, innermost first, and room for the next.
    size_t depth = 0;
    unwind::WalkEnd walk_end = unwind::WalkEnd::lost;
    uint8_t current_stack = 0;
    std::array<std::array<wire::Frame, wire::max_frames>, 2> stacks;
    PythonMemory python;

    stack_t signal_stack();
    // The tick handler's own stack ends where the block begins.
    void* handler_stack_top() { return this; }
};

struct Thread {
    ThreadState state;
    uint8_t exit_rounds;
    bool is_exempt;  // It works or waits for a device, and takes no part in experiments.
    ThreadBlock* block;
};

extern constinit thread_local Thread this_thread;

// While one is alive the thread is inside the profiler: wrappers pass straight through, and no handler of the program's
// can run and jump out. Scopes nest.
class InternalScope {
public:
    InternalScope();
    ~InternalScope();
    InternalScope(const InternalScope&) = delete;
    InternalScope& operator=(const InternalScope&) = delete;

    uint64_t& mask_to_restore() { return mask_; }

private:
    uint64_t mask_ = 0;
    bool was_enabled_ = false;
};

// One that is `attached` has no ticks until `resume_ticks`.
enum class Origin : uint8_t { started, adopted, attached };

bool prepare_threads();

// Null when memory or rings have run out.
ThreadBlock* acquire_block();
void release_block(ThreadBlock* block);

// Takes `block`, or one of its own if that is null. `stack_top` is needed only for a thread that is on another stack.
void begin_thread(ThreadBlock* block, Origin origin, uint64_t stack_top = 0);
void end_thread();

// Where the main thread's stack began.
uint64_t top_of_first_stack();

// For when the recording is over and all threads are gathered. The last makes the calling thread a stranger again.
void stop_all_timers();
void unmap_all_rings();
void forget_thread();

// The calling thread's block if it is being profiled. Adopts a thread that libc started without pthread_create.
ThreadBlock* enabled_thread();

// The stack of the caller, which lasts until the next walk or tick. Wants signals blocked.
std::span<const wire::Frame> walk_from_here(ThreadBlock& block, size_t most_frames);

// Both want signals blocked. `pause_ticks` returns the kernel time that had found no caller.
Nanos pause_ticks(ThreadBlock& block);
void resume_ticks(ThreadBlock& block, Nanos least_until_first = 1);

// In a forked child. Returns the calling thread's block, without the ring and the ticks that stayed with the parent.
ThreadBlock* forget_parent_threads();

}  // namespace fulcrum::runtime
