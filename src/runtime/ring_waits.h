// The kernel sends a timer's signal as a system call returns, so it interrupts none. io_uring is the exception: it does
// such deferred work inside its wait, finds the signal, and stops waiting.
#pragma once

#include <ucontext.h>

namespace fulcrum::runtime {

// Last in the handler of a timer's tick. If that cut an io_uring_enter short, this does the rest of its waiting.
void resume_ring_wait(ucontext_t& context);

}  // namespace fulcrum::runtime
