#include "analysis/causal_curves.h"

#include <cmath>
#include <set>

#include "base/clock.h"

namespace fulcrum::analysis {
namespace {

using recording::Id;

// Noise from the phase's two ends falls with the square of its length, and noise from within with its length.
double weight_of(double seconds) { return std::pow(seconds, 1.5); }

size_t headline_of(const std::vector<CurvePoint>& curve) {
    const auto distance = [](const CurvePoint& point) { return std::abs(static_cast<int>(point.speedup) - 50); };
    return std::ranges::min_element(curve, {}, distance) - curve.begin();
}

// A gain that is well measured beats a slightly larger one that may be luck.
double merit(const Opportunity& opportunity) {
    const CurvePoint& point = opportunity.curve[opportunity.headline];
    return point.gain - (point.gain - point.low) / 2;
}

}  // namespace

std::optional<CausalCurves::Pace> CausalCurves::pace_of(const std::vector<recording::Mark>& marks) {
    const auto out_of_order = [](const recording::Mark& a, const recording::Mark& b) {
        return b.visits <= a.visits || b.time <= a.time || b.delay < a.delay;
    };
    if (marks.size() < 2 || std::ranges::adjacent_find(marks, out_of_order) != marks.end()) return std::nullopt;
    return Pace{pace_between(marks.front(), marks.back()), pace_between(marks[marks.size() > 2 ? 1 : 0], marks.back()),
                to_seconds(marks.back().time - marks.front().time)};
}

CausalCurves::Series& CausalCurves::series_for(const Catalog& catalog, Id point, Id target_id) {
    const recording::Target& target = catalog.targets[target_id];
    const Opportunity found = {catalog.points[point].name,
                               catalog.points[point].kind == recording::PointKind::end_to_end,
                               target.is_function,
                               catalog.functions[target.place.function].name,
                               catalog.files[target.place.file].path,
                               target.place.line,
                               catalog.source_at(target.place.file, target.place.line)};
    const auto key = std::tuple(PointKey(found.end_to_end, found.progress_point), found.is_function,
                                found.is_function ? found.function : "", found.file, found.line);
    return series_.try_emplace(key, Series{found, {}}).first->second;
}

void CausalCurves::add(const Catalog& catalog) {
    std::map<std::pair<uint32_t, Id>, Pace> baselines;
    for (const recording::Phase& phase : catalog.phases) {
        for (const recording::PointMarks& measured : phase.points) {
            const auto pace = pace_of(measured.marks);
            if (phase.target != 0 || !pace || pace->whole <= 0 || pace->settled <= 0) continue;
            baselines.emplace(std::pair(phase.group, measured.point), *pace);
            const recording::ProgressPoint& point = catalog.points[measured.point];
            baselines_[{point.kind == recording::PointKind::end_to_end, point.name}].push_back(*pace);
        }
    }
    std::set<const Series*> timed;
    for (const recording::Phase& phase : catalog.phases) {
        for (const recording::PointMarks& measured : phase.points) {
            const auto pace = pace_of(measured.marks);
            const auto baseline = baselines.find({phase.group, measured.point});
            if (phase.target == 0 || !pace || baseline == baselines.end()) continue;
            Series& series = series_for(catalog, measured.point, phase.target);
            series.by_speedup[phase.percent].push_back({baseline->second, *pace});
            if (timed.insert(&series).second)
                series.opportunity.processor_time += catalog.target_times[phase.target].time;
        }
    }
}

// Two baselines in a row are a pair with no effect, so they show the noise of experiments that have few pairs yet.
Prior CausalCurves::baseline_spread(const PointKey& point) const {
    const std::vector<Pace>& paces = baselines_.at(point);
    if (paces.size() < 2) return {};
    std::vector<Weighted> squares;
    for (size_t i = 1; i < paces.size(); ++i) {
        const double change = std::log(paces[i].whole / paces[i - 1].whole);
        squares.push_back({change * change * weight_of(std::min(paces[i].seconds, paces[i - 1].seconds)), 1});
    }
    // One stalled baseline must not widen every interval. For normal noise, this cap is three standard deviations.
    const double cap = 20 * weighted_median(squares);
    double sum = 0;
    for (const Weighted& square : squares) sum += std::min(square.value, cap);
    constexpr size_t most_degrees = 6;
    return {sum / static_cast<double>(paces.size() - 1), std::min(paces.size() - 1, most_degrees)};
}

CurvePoint CausalCurves::summarise(unsigned speedup, const std::vector<Pair>& pairs, Prior prior) {
    std::vector<Weighted> whole;
    std::vector<Weighted> settled;
    std::vector<Weighted> differences;
    for (const Pair& pair : pairs) {
        const double weight = weight_of(std::min(pair.baseline.seconds, pair.experiment.seconds));
        whole.push_back({pair.experiment.whole / pair.baseline.whole, weight});
        settled.push_back({pair.experiment.settled / pair.baseline.settled, weight});
        differences.push_back({whole.back().value - settled.back().value, weight});
    }
    // A queue that is still draining makes the start of each phase differ from the rest, always the same way.
    const Estimate drift = estimate(differences);
    const bool still_settling = drift.margin && std::abs(drift.mean) > *drift.margin;
    constexpr size_t enough_pairs = 7;
    // One pair may have met a stall that no baseline did, so it gets the widest of intervals.
    prior.degrees = std::min(prior.degrees, pairs.size() == 1 ? 2 : saturating_sub(enough_pairs, pairs.size()));
    const Estimate ratio = estimate(still_settling ? settled : whole, prior);

    const double gain = 100 * (1 - ratio.mean);
    if (!ratio.margin) return {speedup, gain, std::min(gain, -100.0), 100, pairs.size()};
    return {speedup, gain, gain - 100 * *ratio.margin, std::min(100.0, gain + 100 * *ratio.margin), pairs.size()};
}

std::vector<Opportunity> CausalCurves::opportunities() const {
    std::vector<Opportunity> found;
    for (const auto& [key, series] : series_) {
        Opportunity& opportunity = found.emplace_back(series.opportunity);
        const Prior prior = baseline_spread(std::get<PointKey>(key));
        for (const auto& [speedup, pairs] : series.by_speedup)
            opportunity.curve.push_back(summarise(speedup, pairs, prior));
        opportunity.headline = headline_of(opportunity.curve);
    }
    std::ranges::stable_sort(found, std::greater(), merit);
    return found;
}

std::optional<double> CausalCurves::fastest_pace() const {
    std::optional<double> fastest;
    for (const auto& [point, paces] : baselines_)
        fastest = std::min(paces.back().whole, fastest.value_or(paces.back().whole));
    return fastest;
}

}  // namespace fulcrum::analysis
