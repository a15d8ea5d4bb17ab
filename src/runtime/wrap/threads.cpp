// Following new threads and forks.
#include <pthread.h>
#include <threads.h>

#include "runtime/causal/delays.h"
#include "runtime/leak_sanitizer.h"
#include "runtime/program_signal.h"
#include "runtime/thread.h"
#include "runtime/trace/spans.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

void* take_argument(ThreadBlock& block) {
    void* argument = block.argument;
    if (unregister_leak_root != nullptr) unregister_leak_root(&block.argument, sizeof block.argument);
    return argument;
}

template <class Result>
Result run_thread(void* handed_over) {
    auto* block = static_cast<ThreadBlock*>(handed_over);
    auto* routine = reinterpret_cast<Result (*)(void*)>(block->routine);
    void* argument = take_argument(*block);
    this_thread.is_exempt = block->is_exempt;
    begin_thread(block, Origin::started);
    // A tail call, so that the program's backtraces have no frame of ours.
    return routine(argument);
}

// `create(routine, argument)` returns 0 on success.
template <class Result, class Create>
int create_thread(const char* name, const pthread_attr_t* attributes, Result (*routine)(void*), void* argument,
                  Create create, Site site = FULCRUM_SITE) {
    // The new thread will be told nothing, so the mask that it inherits must be the program's.
    if (!recording() && program_may_block_tick()) {
        InternalScope internal;
        give_back_blocking(internal.mask_to_restore());
    }
    ThreadBlock* block = recording() ? acquire_block() : nullptr;
    if (block == nullptr) return create(routine, argument);
    block->routine = reinterpret_cast<void*>(routine);
    block->argument = argument;
    block->is_exempt = this_thread.is_exempt;
    block->role = explains() ? role_for_steps({block->routine, site.frame}) : role_of_new_thread(block->routine);
    if (explains()) {
        static constinit std::atomic<uint64_t> tickets = 0;
        block->ticket = object_at(++tickets, false);
        note_step(StepKind::start, site, block->ticket);
    }
    block->blocks_tick_signal = program_blocks_tick();
    block->parentage = Parentage::of_thread(attributes);
    // Until the thread starts, its block holds the only pointer to its argument, and LeakSanitizer does not look there.
    if (register_leak_root != nullptr) register_leak_root(&block->argument, sizeof block->argument);
    const int error = taking(wire::OperationKind::creation, name, 0, [&] {
        return unblocking([&] { return create(run_thread<Result>, block); }, {block->routine, nullptr});
    });
    if (error != 0) {
        take_argument(*block);
        block->parentage = {};
        block->ticket = 0;
        release_block(block);
    }
    return error;
}

}  // namespace

FULCRUM_WRAP(int, pthread_create,
             (pthread_t * thread, const pthread_attr_t* attributes, void* (*routine)(void*), void* argument)) {
    return create_thread("pthread_create", attributes, routine, argument, [&](auto start, void* value) {
        return next_pthread_create(thread, attributes, start, value);
    });
}

FULCRUM_WRAP(int, thrd_create, (thrd_t * thread, thrd_start_t routine, void* argument)) {
    return create_thread("thrd_create", nullptr, routine, argument,
                         [&](auto start, void* value) { return next_thrd_create(thread, start, value); });
}

FULCRUM_WRAP(int, pthread_setname_np, (pthread_t thread, const char* name)) {
    const int error = next_pthread_setname_np(thread, name);
    if (error == 0) trace_name(thread, name);
    return error;
}

// fork, daemon and forkpty run the fork handlers; this one does not. A vfork child is recognised by its pid instead.
FULCRUM_WRAP(pid_t, _Fork, ()) {
    before_fork();
    const pid_t child = next__Fork();
    if (child == 0 && tick_signal_taken_over()) after_fork_in_child();
    return child;
}

}  // namespace fulcrum::runtime
