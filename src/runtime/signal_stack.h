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

}  // namespace fulcrum::runtime
