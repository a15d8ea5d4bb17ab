// A wait for a signal never ends because of a tick.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <cerrno>

#include "runtime/causal/selecting.h"
#include "runtime/memory.h"
#include "runtime/program_signal.h"
#include "runtime/wrap/wrapper.h"

namespace fulcrum::runtime {
namespace {

template <class Call>
int awaiting_signal(Call call, Site site = FULCRUM_SITE) {
    return explains() ? explain_wait(StepKind::signal_wait, call, site) : blocking(call, site);
}

// `wait` returns the signal, or -1.
template <class Wait>
int wait_for_signal(siginfo_t* info_for_caller, Wait wait) {
    if (info_for_caller != nullptr && !is_readable(info_for_caller)) return wait(info_for_caller);
    siginfo_t info = {};
    int signal = 0;
    do {
        signal = awaiting_signal([&] { return wait(&info); });
    } while (signal == tick_signal && classify_tick(info) != Tick::none);
    if (signal == tick_signal) release_held_signal();
    if (signal > 0 && info_for_caller != nullptr) *info_for_caller = info;
    return signal;
}

// For waits that put `mask` in force while they last. A timer's tick that comes due as one ends would be delivered
// first, and restore the old mask before the program's own signal had been handled.
template <class Wait>
int wait_under_mask(const sigset_t* mask, Wait wait) {
    if (!tick_signal_taken_over() || !is_readable(mask)) return wait(mask);
    struct sigaction action = {};
    exchange_program_action(nullptr, &action);
    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
        sigset_t without_ticks = {};
        mask_word(without_ticks) = mask_word(*mask) | tick_bit;
        return wait(&without_ticks);
    }
    const bool held_before = holds_signal();
    const int result = wait(mask);
    // The program's own use of the signal was held, since it is blocked outside the wait. Waiting again delivers it.
    const bool was_awaited = result < 0 && !held_before && holds_signal() && (mask_word(*mask) & tick_bit) == 0;
    return was_awaited ? wait(mask) : result;
}

}  // namespace

FULCRUM_WRAP(int, sigtimedwait, (const sigset_t* set, siginfo_t* info, const timespec* timeout)) {
    return wait_for_signal(info, [&](siginfo_t* found) { return next_sigtimedwait(set, found, timeout); });
}

FULCRUM_WRAP(int, sigwaitinfo, (const sigset_t* set, siginfo_t* info)) {
    return wait_for_signal(info, [&](siginfo_t* found) { return next_sigwaitinfo(set, found); });
}

// sigwait gives too little to recognise a tick by, so where one could come, it is built on sigwaitinfo as in libc.
FULCRUM_WRAP(int, sigwait, (const sigset_t* set, int* signal)) {
    if (!is_readable(set) || (mask_word(*set) & tick_bit) == 0)
        return awaiting_signal([&] { return next_sigwait(set, signal); });
    int found = -1;
    while ((found = fulcrum_wrap_sigwaitinfo(set, nullptr)) < 0) {
        if (errno != EINTR) return errno;
    }
    *signal = found;
    return 0;
}

FULCRUM_WRAP(int, sigsuspend, (const sigset_t* mask)) {
    return awaiting_signal(
        [&] { return wait_under_mask(mask, [](const sigset_t* set) { return next_sigsuspend(set); }); });
}

FULCRUM_WRAP(int, ppoll, (pollfd * watched, nfds_t count, const timespec* timeout, const sigset_t* mask)) {
    return polling([=](const timespec* more) {
        return wait_under_mask(mask, [=](const sigset_t* set) {
            return next_ppoll(watched, count, more != nullptr ? more : timeout, set);
        });
    });
}

FULCRUM_WRAP(int, pselect,
             (int count, fd_set* in, fd_set* out, fd_set* other, const timespec* timeout, const sigset_t* mask)) {
    return selecting(count, {in, out, other}, timeout != nullptr, [=](const timespec* more) {
        return wait_under_mask(mask, [=](const sigset_t* set) {
            return next_pselect(count, in, out, other, more != nullptr ? more : timeout, set);
        });
    });
}

FULCRUM_WRAP(int, epoll_pwait, (int poller, epoll_event* events, int count, int timeout, const sigset_t* mask)) {
    return polling_for(timeout, [=](int time) {
        return wait_under_mask(mask,
                               [=](const sigset_t* set) { return next_epoll_pwait(poller, events, count, time, set); });
    });
}

}  // namespace fulcrum::runtime
