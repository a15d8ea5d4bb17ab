// Runs baseline and experiment in short pairs of random order, so that a drifting machine cancels out.
#pragma once

#include <random>

#include "collect/causal/phase_timer.h"
#include "collect/causal/planner.h"
#include "collect/causal/probes.h"

namespace fulcrum::collect {

// One run's worth.
class Pairs {
public:
    struct Parts {
        Recorder& recorder;
        wire::Ledger& ledger;
        const ProgressWatch& progress;
        TargetTimes& times;
        Planner& planner;
        const Probes& probes;
        uint32_t& last_group;
    };

    explicit Pairs(const Parts& parts) : parts_(parts), random_(std::random_device()()) {}

    // `so_far` is how long progress has been made for, in all runs. Returns when it next needs to be called.
    Nanos step(Nanos now, Nanos so_far);

    void cut_short(Nanos now);

private:
    Nanos phase_length(Nanos now, Nanos so_far) const;
    void begin_pair(Nanos now, Nanos so_far);
    void begin_phase(Nanos now);
    void end_phase(Nanos now);

    Parts parts_;
    std::mt19937 random_;
    wire::Experiment experiment_;
    bool in_baseline_ = false;
    double jitter_ = 0;  // Of the latest baselines.
    bool is_bunched_ = false;
    Nanos length_ = 0;
    Nanos began_ = 0;
    Nanos delay_at_start_ = 0;
    std::optional<PhaseTimer> phase_;
    std::optional<recording::Phase> first_;
};

}  // namespace fulcrum::collect
