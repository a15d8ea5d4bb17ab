// Runs a model again, in simulated time. Threads that want a processor share all of them equally.
// web/src/replay/replay.ts must give the same times.
#pragma once

#include <span>

#include "analysis/explain/model.h"

namespace fulcrum::analysis::explain {

struct Conditions {
    std::span<const float> factors;  // By mix: what its time is multiplied by.
    uint32_t processors = 1;
    Readings reading = Readings::usual;
    double unknown_factor = 1;
    bool is_alone = false;                       // Nothing else takes a processor from it.
    std::span<const float> strand_factors = {};  // For their work. It may be empty.
};

// Returns the run's length in nanoseconds. `path` gets, by mix, the time on the new critical path.
double replay(const Model& model, const Conditions& conditions, std::vector<double>* path = nullptr);

}  // namespace fulcrum::analysis::explain
