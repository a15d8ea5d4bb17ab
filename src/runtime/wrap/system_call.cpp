// syscall(): how libstdc++ and Rust reach futexes, and how some programs go round the other wrappers.
#include <linux/futex.h>
#include <linux/seccomp.h>

#include "runtime/causal/timed_calls.h"
#include "runtime/memory.h"
#include "runtime/program_signal.h"
#include "runtime/trace/spans.h"
#include "runtime/wrap/confinement.h"
#include "runtime/wrap/programs.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

struct KernelAction {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)();
    uint64_t mask;
};

long exchange_tick_action(const KernelAction* wanted, KernelAction* old) {
    struct sigaction action = {};
    if (wanted != nullptr) {
        action.sa_handler = wanted->handler;
        action.sa_flags = static_cast<int>(wanted->flags);
        action.sa_restorer = wanted->restorer;
        mask_word(action.sa_mask) = wanted->mask;
    }
    exchange_program_action(wanted != nullptr ? &action : nullptr, &action);
    if (old != nullptr) {
        *old = {action.sa_handler, static_cast<unsigned>(action.sa_flags), action.sa_restorer,
                mask_word(action.sa_mask)};
    }
    return 0;
}

bool is_futex_wait(long operation) {
    const long command = operation & FUTEX_CMD_MASK;
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI;
}

// libnuma makes all of these through syscall().
const char* placement_call(long number) {
    switch (number) {
        case SYS_mbind: return "mbind";
        case SYS_set_mempolicy: return "set_mempolicy";
        case SYS_move_pages: return "move_pages";
        case SYS_migrate_pages: return "migrate_pages";
        default: return nullptr;
    }
}

}  // namespace

// Like libc's own, this takes six arguments whatever the caller passed.
FULCRUM_WRAP(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
    const auto call = [=] { return next_syscall(number, a, b, c, d, e, f); };
    if (number == SYS_futex && explains()) {
        const uint64_t object = object_at(a, (b & FUTEX_PRIVATE_FLAG) == 0);
        if (is_futex_wait(b)) return explain_futex_wait(object, call, FULCRUM_SITE);
        note_step(StepKind::futex_wake, FULCRUM_SITE, object);
    }
    if (number == SYS_futex && process.causal != nullptr) {
        if (!is_futex_wait(b)) return unblocking(call);
        const auto wait = [=](const timespec* time) {
            return next_syscall(number, a, b, c, reinterpret_cast<long>(time), e, f);
        };
        const auto* time = reinterpret_cast<const timespec*>(d);
        if (time == nullptr) return blocking(call);
        // Of the futex waits, only the plain one is given a length. A bad pointer is for the kernel to find.
        if ((b & FUTEX_CMD_MASK) == FUTEX_WAIT) return waiting_for(time, wait, sets_timeout);
        if ((b & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET) return blocking(call);
        const auto again = [=](Nanos owed, long& result) {
            timespec until = {};
            raw_syscall(SYS_clock_gettime, (b & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC, &until);
            until = to_timespec(until.tv_sec * second + until.tv_nsec + owed);
            result = wait(&until);
            return true;
        };
        return timing(Waker::run, TimedCall::no_descriptor, call, sets_timeout, again, never, FULCRUM_SITE);
    }
    if (number == SYS_futex && traces_locks())
        return is_futex_wait(b) ? taking(wire::OperationKind::futex, "futex", a, call)
                                : giving(wire::OperationKind::futex, a, call);
    if (const char* name = traces_memory() ? placement_call(number) : nullptr) {
        const uint64_t bytes = number == SYS_mbind ? b : number == SYS_move_pages ? b * page_size() : 0;
        return spanning(wire::OperationKind::placement, name, 0, call, [=](long result) {
            return Outcome{result < 0, bytes};
        });
    }
    if (number == SYS_rt_sigaction && static_cast<int>(a) == tick_signal && tick_signal_taken_over()) {
        if ((b != 0 && !is_readable(b)) || (c != 0 && !is_readable(c))) {
            errno = EFAULT;
            return -1;
        }
        return exchange_tick_action(reinterpret_cast<const KernelAction*>(b), reinterpret_cast<KernelAction*>(c));
    }
    if (number == SYS_seccomp && static_cast<int>(a) == SECCOMP_SET_MODE_FILTER && c != 0)
        before_seccomp(reinterpret_cast<const void*>(c));
    // libseccomp probes for the call by asking for strict mode with a flag that is refused.
    if (number == SYS_seccomp && static_cast<int>(a) == SECCOMP_SET_MODE_STRICT && static_cast<int>(b) == 0)
        before_seccomp(nullptr);
    if (number == SYS_execve) {
        return exec_path(reinterpret_cast<const char*>(a), reinterpret_cast<char* const*>(b),
                         reinterpret_cast<char* const*>(c));
    }
    // A tail call: after a raw clone or vfork, the child must not return through a frame of ours.
    return next_syscall(number, a, b, c, d, e, f);
}

}  // namespace fulcrum::runtime
