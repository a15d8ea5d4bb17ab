// A thread's two clocks: the real one, and one that leaves out the profiler's time. Durations come from the second.
#pragma once

#include <algorithm>

#include "wire/basics.h"

namespace fulcrum::analysis {

// Probe costs are fractions of a nanosecond, so sums are kept finer than that.
using Fine = uint64_t;
constexpr Fine fine_per_nanosecond = 64;

constexpr Fine from_picoseconds(uint32_t time) { return (time * fine_per_nanosecond + 500) / 1000; }

struct CallClock {
    Nanos time = 0;
    Fine clock = 0;
    Fine debt = 0;

    // A gap may come out shorter than a probe's mean cost. What it cannot pay is owed by the next few.
    [[gnu::always_inline]] Fine pass_probe(Nanos gap, Fine probe_cost) {
        time += gap;
        const Fine passed = gap * fine_per_nanosecond;
        const Fine taken = std::min(passed, debt + probe_cost);
        debt = std::min(debt + probe_cost - taken, 4 * probe_cost);
        clock += passed - taken;
        return passed - taken;
    }
};

}  // namespace fulcrum::analysis
