// Keeping the tick deliverable whatever the program masks or handles.
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <cerrno>

#include "runtime/memory.h"
#include "runtime/process.h"
#include "runtime/program_signal.h"
#include "runtime/signal_stack.h"
#include "runtime/thread.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

uint64_t bit_of(int signal) { return signal >= 1 && signal <= 64 ? uint64_t{1} << (signal - 1) : 0; }
bool is_ours(int signal) { return signal == tick_signal && tick_signal_taken_over(); }

// `change` returns 0 on success.
template <class Change>
int change_mask(int how, const sigset_t* set, sigset_t* old, Change change) {
    const bool named = set != nullptr && (mask_word(*set) & tick_bit) != 0;
    if (!tick_signal_taken_over() || (!named && !program_may_block_tick()) || how < SIG_BLOCK || how > SIG_SETMASK ||
        in_borrowed_memory()) {
        return change(how, set, old);
    }
    enabled_thread();
    uint64_t mask = 0;
    raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof mask);
    const bool blocked_before = program_blocks_tick();
    sigset_t passed = {};
    if (set != nullptr) {
        const uint64_t word = mask_word(*set);
        mask_word(passed) = how == SIG_UNBLOCK ? word : word & ~tick_bit;
        if (how == SIG_SETMASK) set_program_blocks_tick(named, word);
        if (how == SIG_BLOCK) set_program_blocks_tick(blocked_before || named, mask | word);
        if (how == SIG_UNBLOCK) set_program_blocks_tick(blocked_before && !named, mask & ~word);
    }
    const int result = change(how, set != nullptr ? &passed : nullptr, old);
    if (result == 0 && old != nullptr && blocked_before) mask_word(*old) |= tick_bit;
    if (set != nullptr) release_held_signal();
    return result;
}

template <class Set>
sighandler_t set_handler(int signal, sighandler_t handler, int flags, Set set) {
    if (!is_ours(signal) || handler == SIG_ERR) {
        handlers_blocking_tick &= ~bit_of(signal);
        return set(signal, handler);
    }
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    exchange_program_action(&action, &action);
    return action.sa_handler;
}

// The folder has a link for each thread, and two of its own.
bool has_one_thread() {
    struct stat tasks = {};
    return raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 && tasks.st_nlink == 3;
}

constexpr int one_shot = static_cast<int>(SA_RESETHAND | SA_NODEFER);

}  // namespace

FULCRUM_WRAP(int, pthread_sigmask, (int how, const sigset_t* set, sigset_t* old)) {
    return change_mask(how, set, old, [](auto... arguments) { return next_pthread_sigmask(arguments...); });
}

FULCRUM_WRAP(int, sigprocmask, (int how, const sigset_t* set, sigset_t* old)) {
    return change_mask(how, set, old, [](auto... arguments) { return next_sigprocmask(arguments...); });
}

FULCRUM_WRAP(int, sigaction, (int signal, const struct sigaction* wanted, struct sigaction* old)) {
    if (is_ours(signal)) {
        exchange_program_action(wanted, old);
        return 0;
    }
    if (!tick_signal_taken_over()) return next_sigaction(signal, wanted, old);
    const bool blocked_before = (handlers_blocking_tick & bit_of(signal)) != 0;
    struct sigaction passed = {};
    if (wanted != nullptr) passed = *wanted;
    const bool blocks = (mask_word(passed.sa_mask) & tick_bit) != 0;
    mask_word(passed.sa_mask) &= ~tick_bit;
    if (next_sigaction(signal, wanted != nullptr ? &passed : nullptr, old) != 0) return -1;
    if (old != nullptr && blocked_before) mask_word(old->sa_mask) |= tick_bit;
    if (wanted != nullptr && blocks != blocked_before && !in_borrowed_memory())
        handlers_blocking_tick ^= bit_of(signal);
    return 0;
}

// Nothing tells when the program has read a signal from there, so one that was held would stop the ticks for good.
FULCRUM_WRAP(int, signalfd, (int descriptor, const sigset_t* set, int flags)) {
    const int result = next_signalfd(descriptor, set, flags);
    const uint64_t usual = bit_of(wire::usual_tick_signal);
    if (result < 0 || !is_ours(wire::usual_tick_signal) ||
        (mask_word(*set) & (usual | bit_of(wire::spare_tick_signal))) != usual || in_borrowed_memory() ||
        !has_one_thread())
        return result;
    move_to_spare_signal();
    return result;
}

// libc's older interfaces reach the kernel without passing through sigaction.
FULCRUM_WRAP(sighandler_t, signal, (int signal, sighandler_t handler)) {
    return set_handler(signal, handler, SA_RESTART, [](auto... arguments) { return next_signal(arguments...); });
}
FULCRUM_EXPORT(sighandler_t, bsd_signal, (int signal, sighandler_t handler)) {
    return fulcrum_wrap_signal(signal, handler);
}
FULCRUM_EXPORT(sighandler_t, ssignal, (int signal, sighandler_t handler)) {
    return fulcrum_wrap_signal(signal, handler);
}

FULCRUM_WRAP(sighandler_t, sysv_signal, (int signal, sighandler_t handler)) {
    return set_handler(signal, handler, one_shot, [](auto... arguments) { return next_sysv_signal(arguments...); });
}
// What `signal` means in strict ISO C.
FULCRUM_EXPORT(sighandler_t, __sysv_signal, (int signal, sighandler_t handler)) {
    return fulcrum_wrap_sysv_signal(signal, handler);
}

FULCRUM_WRAP(sighandler_t, sigset, (int signal, sighandler_t handler)) {
    if (!is_ours(signal)) return next_sigset(signal, handler);
    struct sigaction action = {};
    action.sa_handler = handler;
    exchange_program_action(handler != SIG_HOLD ? &action : nullptr, &action);
    sigset_t set = {};
    mask_word(set) = tick_bit;
    fulcrum_wrap_sigprocmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &set, &set);
    return (mask_word(set) & tick_bit) != 0 ? SIG_HOLD : action.sa_handler;
}

FULCRUM_WRAP(int, sigignore, (int signal)) {
    if (!is_ours(signal)) return next_sigignore(signal);
    fulcrum_wrap_signal(signal, SIG_IGN);
    return 0;
}

FULCRUM_WRAP(int, sigaltstack, (const stack_t* wanted, stack_t* old)) {
    if (!manages_signal_stack() || in_borrowed_memory()) return next_sigaltstack(wanted, old);
    const int error = old != nullptr && !is_readable(old) ? EFAULT : program_sigaltstack(wanted, old);
    if (error != 0) errno = error;
    if (error == 0 && wanted != nullptr) trace_signal_stack();
    return error != 0 ? -1 : 0;
}

}  // namespace fulcrum::runtime
