// Keeps slow walks of a stack from starving their thread.
//
// A walk that outlasts the period finds the next tick waiting, so the thread would never get past that stack.
#pragma once

#include <algorithm>
#include <utility>

#include "wire/basics.h"

namespace fulcrum::runtime {

class WalkBudget {
public:
    static bool is_slow(Nanos cost, Nanos period) { return period != 0 && cost > period / 2; }

    // Once for each sample. True if it should have the stack of the last one.
    bool skips_walk() { return std::exchange(to_skip_, saturating_sub(to_skip_, 1)) != 0; }

    // One slow walk alone may only have met cold pages. Returns whether walks are now skipped.
    bool charge(Nanos cost, Nanos period) {
        constexpr uint64_t rest_per_cost = 4;
        const Nanos least = std::min(cost, std::exchange(last_cost_, cost));
        to_skip_ = is_slow(least, period) ? rest_per_cost * least / period : 0;
        return to_skip_ != 0;
    }

private:
    Nanos last_cost_ = 0;
    uint64_t to_skip_ = 0;
};

}  // namespace fulcrum::runtime
