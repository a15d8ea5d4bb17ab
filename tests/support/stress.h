// Long runs and sudden ends, for the tests and at full size for the benchmark.
#pragma once

#include "support/tracing.h"

namespace fulcrum::testing {

// One for each mode, with what makes its count of `step` exact.
const std::vector<Words>& stressed_modes();

struct Soaked {
    long steps = 0;    // As the program counted them.
    long counted = 0;  // As the recording has them. Samples count none.
    Fields report;
    // The resident kilobytes of the collector and of the program, at each fifth of the run.
    std::vector<long> collector_memory;
    std::vector<long> program_memory;
};

Soaked soak(const Words& mode, int seconds, int threads);

// Kills the program, or fulcrum, at moments of a seeded sequence and in each mode by turns. Returns what went wrong.
Words kill_at_random(bool kills_fulcrum, int times);

}  // namespace fulcrum::testing
