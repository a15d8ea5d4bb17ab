// Turns the ticks that probes read into the recording's nanoseconds.
#pragma once

#include <algorithm>

#include "wire/basics.h"

namespace fulcrum::collect {

struct TickScale {
    static constexpr int64_t one = int64_t{1} << 32;

    uint64_t ticks = 0;
    int64_t time = 0;
    int64_t period = 0;  // Of a tick, where `one` is a nanosecond.

    // Probes keep 48 bits, which reach some hours to either side of `ticks`.
    Nanos time_of(uint64_t probe_ticks) const {
        const int64_t distance = static_cast<int64_t>((probe_ticks - ticks) << 16) >> 16;
        return std::max<int64_t>(0, time + static_cast<int64_t>(__int128_t{distance} * period >> 32));
    }
};

class TickClock {
public:
    explicit TickClock(Nanos origin);

    // Reads both clocks again, so that they cannot drift apart. Returns the time.
    Nanos synchronise();

    const TickScale& scale() const { return scale_; }
    double nanoseconds_per_tick() const { return static_cast<double>(scale_.period) / TickScale::one; }

private:
    struct Reading {
        uint64_t ticks;
        Nanos time;
    };

    Reading read() const;

    Nanos origin_;
    Reading first_;
    TickScale scale_;
};

// Whether every processor's ticks go at one steady rate.
bool ticks_are_steady();

}  // namespace fulcrum::collect
