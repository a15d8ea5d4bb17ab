#include "runtime/attach/own_thread.h"

#include <pthread.h>

#include <cerrno>

#include "runtime/attach/gathering.h"
#include "runtime/process.h"
#include "runtime/program_signal.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

FULCRUM_NEXT(int, pthread_create, (pthread_t*, const pthread_attr_t*, void* (*)(void*), void*), nullptr);
FULCRUM_NEXT(int, pthread_detach, (pthread_t), nullptr);

void (*wanted_work)() = nullptr;
constinit std::atomic<int> running_in = 0;  // A pid, since a forked child has no such thread.

void* run_own_thread(void* /*argument*/) {
    this_thread.state = ThreadState::disabled;
    // With this signal, libc has every thread take part in a setuid.
    constexpr uint64_t change_of_ids = cancellation_bit << 1;
    raw_syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &change_of_ids, nullptr, sizeof change_of_ids);
    wanted_work();
    running_in = 0;
    return nullptr;
}

// The thread inherits the errand's mask, so none of the program's signals goes to it.
void start_own_thread(wire::Errand& /*errand*/, const uint64_t* /*registers*/) {
    const int error = errno;
    {
        const InternalScope internal;
        pthread_t thread = {};
        running_in = process.pid;
        next_pthread_create(&thread, nullptr, run_own_thread, nullptr) == 0 ? next_pthread_detach(thread)
                                                                            : running_in = 0;
    }
    errno = error;
    // A tick on the way back would end the thread's wait.
    if (this_thread.state == ThreadState::enabled) {
        resume_ticks(*this_thread.block, millisecond);
        discard_pending_tick();
    }
}

}  // namespace

void ask_for_own_thread(void (*work)()) {
    wanted_work = work;
    // One from an earlier recording may still be waiting for its turn.
    if (running_in != process.pid) mailbox.gathering.sequel = start_own_thread;
}

}  // namespace fulcrum::runtime
