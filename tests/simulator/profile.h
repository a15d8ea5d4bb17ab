// The real planner and estimator on a simulated machine, and the truth to hold them against.
#pragma once

#include <set>

#include "estimate/experiments.h"
#include "simulator/machine.h"

namespace fulcrum::simulator {

// The program's one progress point.
constexpr estimate::Measure rounds = {recording::whole_run_id + 1, false};
constexpr estimate::Measure request_latency = {rounds.point, true};

struct Plan {
    std::vector<uint32_t> targets = {1};  // To try. None leaves the choice, and the speed-ups, to the planner.
    unsigned percent = 50;
    Nanos length = 3 * second;
};

struct Outcome {
    estimate::Experiments experiments;  // From the records, as the report has them.
    uint32_t planners_best = 0;
    std::set<uint32_t> waits = {};  // The targets that are sleeps.

    // Each throws if the target was not tried.
    estimate::Curve curve(uint32_t target) const {
        return experiments.curve(rounds, target, waits.contains(target)).value();
    }
    estimate::CurvePoint point(uint32_t target) const { return curve(target).head(); }
    estimate::CurvePoint latency_point(uint32_t target) const {
        return experiments.curve(request_latency, target, waits.contains(target)).value().head();
    }
};

Outcome profile(const Program& program, const Hardware& hardware, const Plan& plan = {});

// In percent, from runs of `length` with no profiler.
double true_gain(const Program& program, const Hardware& hardware, uint32_t target, unsigned percent = 50,
                 Nanos length = second);
double true_latency_gain(const Program& program, const Hardware& hardware, uint32_t target, Nanos length);

}  // namespace fulcrum::simulator
