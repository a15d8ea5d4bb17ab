// Turns the ticks that probes read into the recording's nanoseconds.
#pragma once

#include <algorithm>

#include "wire/basics.h"

namespace fulcrum::collect {

class TickClock {
public:
    explicit TickClock(Nanos origin);

    // Reads both clocks again, so that they cannot drift apart. Returns the time.
    Nanos synchronise();

    // Probes keep 48 bits, which reach some hours to either side of the last reading.
    Nanos time_of(uint64_t ticks) const {
        const int64_t distance = static_cast<int64_t>((ticks - last_.ticks) << 16) >> 16;
        return std::max<int64_t>(
            0, static_cast<int64_t>(last_.time) + static_cast<int64_t>(static_cast<double>(distance) * period_));
    }

    double nanoseconds_per_tick() const { return period_; }

private:
    struct Reading {
        uint64_t ticks;
        Nanos time;
    };

    Reading read() const;

    Nanos origin_;
    Reading first_;
    Reading last_;
    double period_ = 0;
};

// Whether every processor's ticks go at one steady rate.
bool ticks_are_steady();

}  // namespace fulcrum::collect
