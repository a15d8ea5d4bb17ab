#pragma once

#include <ctime>

#include "wire/basics.h"

namespace fulcrum {

inline Nanos read_clock(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time = {};
    clock_gettime(clock, &time);
    return from_timespec(time);
}

inline double to_seconds(Nanos time) { return static_cast<double>(time) / second; }
inline Nanos from_seconds(double seconds) { return static_cast<Nanos>(seconds * second); }

}  // namespace fulcrum
