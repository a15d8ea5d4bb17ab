// A thread has one alternate signal stack. Ticks need one, and the program may want its own.
#pragma once

#include <csignal>

namespace fulcrum::runtime {

void install_signal_stack(const stack_t& ours);

// Leaves the kernel with what the program last asked for.
void withdraw_signal_stack();

// sigaltstack as the program sees it. Returns 0 or an error number.
int program_sigaltstack(const stack_t* wanted, stack_t* old);

bool manages_signal_stack();

// A signal's frame has the stack that comes back into force as its handler returns. That must not be ours any more.
void withdraw_signal_stack_from(stack_t& saved);

}  // namespace fulcrum::runtime
