// A thread's part in a causal experiment: crediting the selected code, and pausing for everyone else's credit.
#pragma once

#include "runtime/process.h"

namespace fulcrum::runtime {

// The thread has run for `ran` since its last tick, and `weight` of that counts as time in `target`.
void settle_at_tick(Nanos ran, uint32_t target, Nanos weight);

// Before waking another thread, or blocking: pay now, so that no debt crosses the hand-over.
void settle_now();

// After a wait that another thread ended: that thread has paid for the time between.
void forgive_wait();

template <class Call>
auto unblocking(Call call) {
    if (process.causal != nullptr) settle_now();
    return call();
}

template <class Call>
auto blocking(Call call) {
    if (process.causal == nullptr) return call();
    settle_now();
    const auto result = call();
    forgive_wait();
    return result;
}

}  // namespace fulcrum::runtime
