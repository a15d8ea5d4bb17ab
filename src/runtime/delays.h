// A thread's part in a causal experiment: crediting the selected code, and pausing for everyone else's credit.
#pragma once

#include "runtime/process.h"

namespace fulcrum::runtime {

struct ThreadBlock;

// The thread has run for `ran` since its last tick, and `weight` of that counts as time in its last target.
void settle_at_tick(ThreadBlock& block, Nanos ran, Nanos weight);

// Pays now, so that no debt crosses a hand-over. Costs next to nothing when there is none.
void settle_debt();

// As well as paying, credits the selected code for the time since the last tick, so that no credit crosses either.
void settle_both();

// After a wait that another thread ended: that thread has paid for the time between.
void forgive_wait();

// After a call that may have waited or may have worked: only the waiting is forgiven.
Nanos before_transfer();
void forgive_transfer(Nanos used_before);

template <class Call>
auto unblocking(Call call) {
    if (process.causal != nullptr) settle_both();
    return call();
}

template <class Call>
auto blocking(Call call) {
    if (process.causal == nullptr) return call();
    settle_both();
    const auto result = call();
    forgive_wait();
    return result;
}

// Locks are taken too often for a look at the clock.
template <class Call>
auto unlocking(Call call) {
    if (process.causal != nullptr) settle_debt();
    return call();
}

template <class Call>
auto locking(Call call) {
    if (process.causal == nullptr) return call();
    settle_debt();
    const auto result = call();
    forgive_wait();
    return result;
}

template <class Call>
auto transferring(Call call) {
    if (process.causal == nullptr) return call();
    const Nanos used = before_transfer();
    const auto result = call();
    forgive_transfer(used);
    return result;
}

}  // namespace fulcrum::runtime
