// Divides a thread's processor time between its samples and the kernel.
//
// Ticks come only in user mode, so a gap of several periods between two of them is time in the kernel. That time is
// pooled until a timer probe, which the kernel delivers as a system call or a fault returns, shows whose it was.
#pragma once

#include <algorithm>
#include <utility>

#include "wire/basics.h"

namespace fulcrum::runtime {

struct Shares {
    Nanos user = 0;
    Nanos kernel_here = 0;
    Nanos kernel_elsewhere = 0;
    Nanos unsampled = 0;
};

class TimeSplit {
public:
    void start(Nanos period) {
        period_ = period;
        since_tick_ = 0;
        least_next_ = 0;
    }

    // The first tick comes after a random part of a period, and weighs a whole one: that is what it stands for.
    void start_with_timer(Nanos period) {
        start(period);
        least_next_ = period;
    }

    void add(Nanos worked) {
        since_tick_ += worked;
        since_probe_ += worked;
    }

    Nanos since_tick() const { return since_tick_; }
    Nanos pending() const { return pool_; }

    // `late`: the tick was blocked for a while, so the gap need not be the kernel's.
    Shares user_tick(bool late) {
        Shares shares = {.user = std::exchange(since_tick_, 0)};
        if (shares.user < period_ + period_ / 2) return shares;
        (late ? shares.unsampled : pool_) += shares.user - period_;
        shares.user = period_;
        shares.kernel_elsewhere = spill();
        return shares;
    }

    Shares kernel_probe(bool in_kernel) {
        pool_missed_ticks();
        // A probe stands for the time since the last one. Twice that lets the pool empty in spite of chance.
        const Nanos most = 2 * std::exchange(since_probe_, 0);
        const Nanos here = in_kernel ? std::min(pool_, most) : 0;
        pool_ -= here;
        return {.kernel_here = here, .kernel_elsewhere = spill()};
    }

    // Where timers are the only ticks, they see both modes.
    Shares timer_tick(bool in_kernel) {
        const Nanos all = std::max(std::exchange(since_tick_, 0), std::exchange(least_next_, 0));
        since_probe_ = 0;
        return in_kernel ? Shares{.kernel_here = all} : Shares{.user = all};
    }

    // The kernel time that is left when ticks stop. A part of a period is made up for by the first tick's weight.
    Nanos finish(bool ticks_miss_kernel) {
        if (ticks_miss_kernel) pool_missed_ticks();
        return std::exchange(pool_, 0);
    }

private:
    static constexpr Nanos largest_pool = 100 * millisecond;

    void pool_missed_ticks() {
        if (period_ == 0) return;
        const Nanos missed = saturating_sub(since_tick_, period_ / 4) / period_ * period_;
        since_tick_ -= missed;
        pool_ += missed;
    }

    Nanos spill() {
        const Nanos excess = saturating_sub(pool_, largest_pool);
        pool_ -= excess;
        return excess;
    }

    Nanos period_ = 0;
    Nanos since_tick_ = 0;
    Nanos since_probe_ = 0;
    Nanos least_next_ = 0;
    Nanos pool_ = 0;
};

}  // namespace fulcrum::runtime
