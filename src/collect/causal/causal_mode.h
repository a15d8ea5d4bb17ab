// Runs the experiments: baseline and speed-up in short pairs of random order, so that a drifting machine cancels out.
// A program with no progress points is measured a whole run at a time instead.
#pragma once

#include <random>

#include "collect/causal/phase_timer.h"
#include "collect/causal/planner.h"
#include "collect/causal/progress_watch.h"
#include "collect/causal/scope.h"
#include "collect/experiment_hooks.h"
#include "collect/recorder.h"

namespace fulcrum::collect {

class CausalMode final : public ExperimentHooks {
public:
    // Throws Failure for a malformed selection.
    explicit CausalMode(const CausalOptions& options);

    Symbolizer::Listener listener();
    void attach(Recorder& recorder) { recorder_ = &recorder; }

    void begin_run(wire::Causal& shared, Nanos now) override;
    void saw_target(uint32_t target, Nanos time, Nanos weight) override;
    Nanos step(Nanos now) override;
    void end_run(Nanos now, bool whole) override;
    std::string status() const override;

    // Says what stood in the way of an answer.
    void finish();

private:
    struct Seen {
        bool candidate = false;
        Nanos time = 0;
        Nanos time_written = 0;
    };
    struct Pair {
        wire::Experiment experiment;
        bool baseline_first = true;
        Nanos length = 0;
        std::optional<double> first_pace;  // Set once the first phase is over; 0 if it saw too few visits.
    };

    void begin_pair(Nanos now);
    void begin_phase(Nanos now);
    void end_phase(Nanos now);
    Nanos phase_length(Nanos now) const;
    void plan_whole_run();
    void end_whole_run(Nanos now);
    void write_totals();

    Scope scope_;
    Planner planner_;
    CausalOptions options_;
    Recorder* recorder_ = nullptr;
    std::mt19937 random_;
    std::map<uint32_t, Seen> seen_;
    std::set<size_t> selections_seen_;
    uint32_t group_ = 0;
    unsigned experiments_ = 0;
    Nanos time_in_earlier_runs_ = 0;

    ProgressWatch progress_;
    wire::Causal* shared_ = nullptr;
    Nanos run_start_ = 0;
    Nanos totals_written_at_ = 0;
    std::optional<Pair> pair_;
    std::optional<PhaseTimer> phase_;

    std::optional<wire::Experiment> whole_run_;
    unsigned runs_since_baseline_ = 0;
    uint64_t whole_runs_ = 0;
    double baseline_run_time_ = 0;
    bool cut_by_window_ = false;
};

}  // namespace fulcrum::collect
