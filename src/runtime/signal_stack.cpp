#include "runtime/signal_stack.h"

#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>

#include "runtime/thread.h"
#include "wire/syscall.h"

namespace fulcrum::runtime {
namespace {

struct Stacks {
    stack_t ours;
    stack_t programs;
};

constinit thread_local Stacks stacks = {};

stack_t installed() {
    stack_t current = {};
    raw_syscall(SYS_sigaltstack, nullptr, &current);
    return current;
}

// A tick may land on top of one of the program's handlers, so a stack without room for both stays unused.
// This is libc's own SIGSTKSZ, which it derives from the size of a signal frame on this processor.
bool roomy(const stack_t& stack) {
    if ((stack.ss_flags & SS_DISABLE) != 0) return false;
    const int error = errno;
    const size_t frame = getauxval(AT_MINSIGSTKSZ);
    errno = error;
    return stack.ss_size >= std::max(8192UL, 4 * frame);
}

}  // namespace

void install_signal_stack(const stack_t& ours) {
    const stack_t current = installed();
    // A forked child has this set up already.
    if (stacks.ours.ss_sp == ours.ss_sp) return;
    stacks = {ours, current};
    if (!roomy(current)) raw_syscall(SYS_sigaltstack, &ours, nullptr);
}

void withdraw_signal_stack() {
    if (installed().ss_sp == stacks.ours.ss_sp) raw_syscall(SYS_sigaltstack, &stacks.programs, nullptr);
    stacks = {};
}

void withdraw_signal_stack_from(stack_t& saved) {
    if (manages_signal_stack() && saved.ss_sp == stacks.ours.ss_sp) saved = stacks.programs;
}

bool manages_signal_stack() { return stacks.ours.ss_sp != nullptr; }

int program_sigaltstack(const stack_t* wanted, stack_t* old) {
    const InternalScope internal;
    stack_t seen = installed();
    if (seen.ss_sp == stacks.ours.ss_sp) {
        const int on_it = (stacks.programs.ss_flags & SS_DISABLE) == 0 ? seen.ss_flags & SS_ONSTACK : 0;
        seen = stacks.programs;
        seen.ss_flags |= on_it;
    }
    if (wanted != nullptr) {
        // The kernel judges the request, and tidies it.
        if (const long error = raw_syscall(SYS_sigaltstack, wanted, nullptr)) return static_cast<int>(-error);
        stacks.programs = installed();
        if (!roomy(stacks.programs)) raw_syscall(SYS_sigaltstack, &stacks.ours, nullptr);
    }
    if (old != nullptr) *old = seen;
    return 0;
}

}  // namespace fulcrum::runtime
