// From what the pairs measured to a gain and its interval, with every error that is known. docs/causal-method.md has
// the equations.
#pragma once

#include "estimate/gain.h"

namespace fulcrum::estimate {

// All as shares of 1.
struct Measured {
    bool is_latency = false;
    size_t pairs = 0;
    double speedup = 1;
    double gain = 0;
    std::optional<double> noise;  // The margin from the spread of the pairs.
    double paused = 0;            // Of the real time.
    double credit_error = 0;      // A standard error, of the pauses.
    double displaced = 0;         // Of the threads' running time.
    Cost cost;
};

// Fills in the gain, its bounds and `most`.
CurvePoint with_all_errors(const Measured& measured);

}  // namespace fulcrum::estimate
