// Experiments on real programs, in a form that noise cannot change. tests/simulator and the benchmark hold accuracy.
//
// An experiment takes 90% off code that has nearly all of a round or none of it. A visit then takes a seventh of its
// time or all of it, and the line between the two is over twice as far from each.
#pragma once

#include "support/expect.h"

namespace fulcrum::testing {

constexpr double between_gains = 60;

inline Words experiment(const Words& options = {}) { return Words{"causal", "--speedups", "90"} + options; }

inline ::testing::AssertionResult described(bool holds, const Gain& found) {
    return ::testing::AssertionResult(holds) << found.function << " gains " << found.gain << " (" << found.low << " to "
                                             << found.high << ") in " << found.experiments << " experiments";
}

inline ::testing::AssertionResult is_large(const Gain& found) { return described(found.gain > between_gains, found); }
inline ::testing::AssertionResult is_small(const Gain& found) { return described(found.gain < between_gains, found); }

}  // namespace fulcrum::testing
