#include "collect/causal/whole_runs.h"

namespace fulcrum::collect {

wire::Experiment WholeRuns::plan() {
    constexpr size_t runs_per_baseline = 3;
    const size_t sharing = std::clamp<size_t>(planner_.candidates_worth_trying(), 1, runs_per_baseline);
    if (const auto chosen = baseline_ && since_baseline_++ < sharing ? planner_.choose(0, {}) : std::nullopt)
        return *chosen;
    baseline_.reset();
    since_baseline_ = 0;
    return {};
}

void WholeRuns::finish(wire::Experiment experiment, const std::vector<recording::Mark>& marks, uint32_t& last_group,
                       recording::Writer& writer) {
    using recording::whole_run_id;
    const recording::Phase phase = {{},
                                    baseline_ ? baseline_->group : ++last_group,
                                    experiment.target,
                                    experiment.percent,
                                    {{whole_run_id, marks}},
                                    wire::Check::none,
                                    experiment.bracket != 0};
    writer.write(recording::ProgressPoint{{}, whole_run_id, "whole run", recording::PointKind::end_to_end, ++runs_});
    writer.write(phase);
    baseline_ ? planner_.add_pair(*baseline_, phase) : planner_.add_baseline(baseline_.emplace(phase));
}

}  // namespace fulcrum::collect
