#include "analysis/explain/ranks.h"

namespace fulcrum::analysis::explain {

std::optional<Efficiency> efficiency_of_ranks(const Graph& graph) {
    std::vector<Efficiency::Rank> ranks;
    for (const Strand& strand : graph.strands) {
        const auto steps = std::span(graph.steps).subspan(strand.first, strand.end - strand.first);
        const auto started = std::ranges::find_if(
            steps, [](const Step& step) { return step.kind == StepKind::set_up && step.object == 0; });
        if (started == steps.end()) continue;
        Nanos in_mpi = 0;
        Nanos for_others = 0;
        Nanos ended = started->ended;
        for (const Step& step : std::span(started + 1, steps.end())) {
            ended = step.began;
            if (step.kind == StepKind::set_up) break;
            if (step.kind != StepKind::library_call) continue;
            ended = step.ended;
            in_mpi += step.length();
            for_others += step.was_woken() ? saturating_sub(step.woken, step.began) : 0;
        }
        ranks.push_back({saturating_sub(ended - started->ended, in_mpi), in_mpi, for_others});
    }
    return Efficiency::of(ranks);
}

}  // namespace fulcrum::analysis::explain
