#include "runtime/attach/own_thread.h"

#include <pthread.h>

#include <cerrno>

#include "runtime/attach/gathering.h"
#include "runtime/program_signal.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

FULCRUM_NEXT(int, pthread_create, (pthread_t*, const pthread_attr_t*, void* (*)(void*), void*), nullptr);
FULCRUM_NEXT(int, pthread_detach, (pthread_t), nullptr);

void (*wanted_work)() = nullptr;

void* run_own_thread(void* /*argument*/) {
    this_thread.state = ThreadState::disabled;
    wanted_work();
    return nullptr;
}

// The thread inherits the errand's mask, so none of the program's signals goes to it.
void start_own_thread(wire::Errand& errand, const uint64_t* /*registers*/) {
    const int error = errno;
    {
        const InternalScope internal;
        pthread_t thread = {};
        if (next_pthread_create(&thread, nullptr, run_own_thread, nullptr) == 0) next_pthread_detach(thread);
    }
    errno = error;
    // A tick on the way back would end the thread's wait.
    if (this_thread.state == ThreadState::enabled) {
        resume_ticks(*this_thread.block, millisecond);
        discard_pending_tick();
    }
    end_errand(errand);
}

}  // namespace

void ask_for_own_thread(void (*work)()) {
    wanted_work = work;
    mailbox.gathering.sequel = start_own_thread;
}

}  // namespace fulcrum::runtime
