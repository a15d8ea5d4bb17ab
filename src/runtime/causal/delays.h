// A thread's part in a causal experiment: crediting the selected code, and pausing for everyone else's credit.
#pragma once

#include "runtime/process.h"

namespace fulcrum::runtime {

struct ThreadBlock;

inline wire::Ledger& ledger() { return process.causal->ledger; }

// The calling thread's block, while there is a collector to experiment for.
ThreadBlock* experimenting_thread();

// Reads the clock only if it must.
Nanos global_delay();

void credit(Nanos weight, unsigned percent, Nanos time);
void open_span(ThreadBlock& block, Nanos time, Nanos until);
void close_span(ThreadBlock& block, Nanos time);

// Spins until this processor owes nothing. Wants signals blocked.
void pay_debt(Nanos start, const ThreadBlock* running_on = nullptr);

// For the time before the thread's last `ran`, if its processor was idle then.
void forgive_idleness(const ThreadBlock& block, Nanos time, Nanos ran);

// Pays now, so that no debt crosses a hand-over. Costs next to nothing when there is none.
void settle_debt();

// As well as paying, credits the selected code for the time since the last tick, so that no credit crosses either.
void settle_both();
void settle_before_ending();

// Before a call that may wait: settles both, and stops the selected bracket's time. Returns the time, or 0 if nothing
// need be done afterwards.
Nanos begin_wait(bool may_wake_another = true);

// After a wait that another thread ended, which has paid for the time between. `worked` of it was not spent waiting.
void end_wait(Nanos began, Nanos worked = 0);

// After one that the thread has paid for itself.
void end_outside_wait(ThreadBlock& block);

// Whether a thread of the run may have ended a wait just now.
bool was_woken(Nanos began, Nanos time);

void forgive_start();
void forgive_lock(bool spins);

template <class Call>
auto unblocking(Call call) {
    if (process.causal != nullptr) end_wait(begin_wait(), UINT64_MAX);
    return call();
}

template <class Call>
auto blocking(Call call) {
    if (process.causal == nullptr) return call();
    const Nanos began = begin_wait();
    const auto result = call();
    end_wait(began);
    return result;
}

// Locks are taken too often for a look at the clock.
template <class Call>
auto unlocking(Call call) {
    if (process.causal != nullptr) settle_debt();
    return call();
}

template <class Call>
auto locking(Call call, bool spins = false) {
    if (process.causal == nullptr) return call();
    settle_debt();
    const auto result = call();
    forgive_lock(spins);
    return result;
}

template <class Call>
auto spinning(Call call) {
    return locking(call, true);
}

}  // namespace fulcrum::runtime
