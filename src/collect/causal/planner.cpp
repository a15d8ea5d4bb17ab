#include "collect/causal/planner.h"

#include <cmath>
#include <numeric>

namespace fulcrum::collect {
namespace {

constexpr unsigned usual_speedup = 50;

double mean(const std::vector<double>& values) {
    return values.empty() ? 0 : std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

// Until there is a spread to go by, a pair is taken to be good to a few points.
double standard_error(const std::vector<double>& values) {
    constexpr double assumed_spread = 4;
    const double centre = mean(values);
    double squares = assumed_spread * assumed_spread;
    for (const double value : values) squares += (value - centre) * (value - centre);
    return std::sqrt(squares) / static_cast<double>(std::max<size_t>(values.size(), 1));
}

}  // namespace

void Planner::saw(uint32_t target, Nanos time, Nanos weight) {
    Candidate& candidate = candidates_[target];
    candidate.time += weight;
    candidate.last_seen = std::max(candidate.last_seen, time);
    total_time_ += weight;
}

bool Planner::worth_trying(const Candidate& candidate) const {
    // On many processors a line can set the pace with a small share of their time, so the bar is low.
    constexpr Nanos least_share = 200;
    return guided_ || candidate.time * least_share >= total_time_;
}

size_t Planner::candidates_worth_trying() const {
    return std::ranges::count_if(candidates_, [&](const auto& entry) { return worth_trying(entry.second); });
}

// The most that it might plausibly gain, in points. Before any measurement, that is judged from its share of the time.
double Planner::interest(const Candidate& candidate) const {
    const double share = 100.0 * static_cast<double>(candidate.time) / static_cast<double>(total_time_);
    if (guided_) return 1 + share / 1000;
    if (candidate.gains.size() < 2) return share;
    const double most = std::abs(mean(candidate.gains)) + 2 * standard_error(candidate.gains);
    return std::min(most, 2 * share);
}

unsigned Planner::next_speedup(const Candidate& candidate) const {
    if (!speedups_.empty()) return speedups_[candidate.tries % speedups_.size()];
    // The rest of a curve is worth having only once there is a gain to shape.
    constexpr size_t pairs_first = 3;
    const bool matters = std::abs(mean(candidate.gains)) > 2 * standard_error(candidate.gains);
    if (candidate.gains.size() < pairs_first || !matters) return usual_speedup;
    constexpr std::array<unsigned, 6> cycle = {usual_speedup, 75, usual_speedup, 25, usual_speedup, 100};
    return cycle[candidate.tries % cycle.size()];
}

std::optional<wire::Experiment> Planner::choose(Nanos since) const {
    std::optional<wire::Experiment> best;
    double best_need = 0;
    for (const auto& [target, candidate] : candidates_) {
        if (candidate.last_seen < since || !worth_trying(candidate)) continue;
        const double need = interest(candidate) / (candidate.tries + 0.5);
        if (need <= best_need) continue;
        best_need = need;
        best = wire::Experiment{target, next_speedup(candidate)};
    }
    return best;
}

void Planner::tried(wire::Experiment experiment) { ++candidates_[experiment.target].tries; }

void Planner::measured(wire::Experiment experiment, double gain) {
    // Curves flatten, so only speed-ups up to the usual one can be scaled to it.
    const unsigned percent = std::clamp(experiment.percent, 1U, usual_speedup);
    candidates_[experiment.target].gains.push_back(gain * usual_speedup / percent);
}

}  // namespace fulcrum::collect
