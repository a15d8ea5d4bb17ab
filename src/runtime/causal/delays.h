// A thread's hand-overs in a causal run. At each, its account credits the selected code and pauses for everyone else's
// credit, so that neither crosses to another thread.
#pragma once

#include "runtime/causal/participant.h"
#include "runtime/process.h"

namespace fulcrum::runtime {

struct ThreadBlock;

inline wire::Ledger& ledger() { return process.causal->ledger; }

// Wants signals blocked.
void join_experiments(ThreadBlock& block, int32_t tid, uint64_t stack_top);
void leave_experiments();
// For a thread that the calling one is about to start.
uint64_t role_of_new_thread(const void* routine);

// The calling thread's block, while there is a collector to experiment for.
ThreadBlock* participating_thread();
// The same, if its account is to be kept just now.
ThreadBlock* experimenting_thread();

// By a frame that a tick or a signal handler at `stack_pointer` has interrupted.
bool is_account_kept(ThreadBlock& block, uint64_t stack_pointer);
// Before a jump, which may leave such a frame for good.
void abandon_hand_over();

// Does nothing outside a causal run.
void hand_over(Site site, wire::Doing next, bool may_wake_another = false);

// The same between two pieces of code, but not if the thread has only just handed over. Then it owes next to nothing,
// and may be inside a brief critical section, which any delay would make contended.
void pass_by(Site site);

// Its three steps, for a caller that is Keeping the account and has more to do between them.
const wire::Piece& end_segment(ThreadBlock& block, Site site);
void settle(ThreadBlock& block);
void begin_segment(ThreadBlock& block, Site site, wire::Doing next);

// The two parts of `settle`. The first returns false if a signal handler cut it short.
bool pay_for_external_wait(ThreadBlock& block);
void settle_awake(ThreadBlock& block);

// Counts a lock, a visit or a probe. True while the thread has so many that accounting for each would slow it down.
bool is_flooding();
void note_join();

// The call is a segment of its own.
template <class Call>
auto blocking(Call call, Site site = FULCRUM_SITE, wire::Doing doing = wire::Doing::call) {
    if (process.causal == nullptr) return call();
    hand_over(site, doing, true);
    const auto result = call();
    hand_over(site.after(), wire::Doing::code);
    return result;
}

template <class Call>
auto unblocking(Call call, Site site = FULCRUM_SITE) {
    if (process.causal != nullptr) pass_by(site);
    return call();
}

template <class Call>
auto joining(Call call, Site site) {
    if (process.causal != nullptr) note_join();
    return blocking(call, site);
}

// Taking a lock that is free, or leaving one that nobody waits for, is a hand-over only outside a flood.
template <class Call, class IsTaken>
auto locking(Call call, Site site, IsTaken is_taken) {
    if (process.causal == nullptr) return call();
    if (!is_flooding() && !is_taken()) pass_by(site);
    // The pause may have been long enough for another thread to take it.
    return is_taken() ? blocking(call, site) : call();
}

template <class Call, class IsAwaited>
auto unlocking(Call call, Site site, IsAwaited is_awaited) {
    if (process.causal != nullptr && (!is_flooding() || is_awaited())) pass_by(site);
    return call();
}

// For a lock whose state is not known.
template <class Call>
auto locking(Call call, Site site) {
    return process.causal == nullptr || is_flooding() ? call() : blocking(call, site);
}

template <class Call>
auto unlocking(Call call, Site site) {
    return unlocking(call, site, [] { return false; });
}

template <class Call>
auto spinning(Call call, Site site) {
    return process.causal == nullptr || is_flooding() ? call() : blocking(call, site, wire::Doing::spinning);
}

}  // namespace fulcrum::runtime
