#include "estimate/experiments.h"

#include <cmath>

#include "estimate/error_model.h"

namespace fulcrum::estimate {
namespace {

using recording::Id;
using recording::Phase;

std::optional<Reading> baseline_reading(const recording::PointMarks& measured, bool is_latency) {
    const auto reading = reading_of(measured, is_latency);
    return reading && reading->time > 0 ? reading : std::nullopt;
}

recording::Presence presence_in(const Phase& phase, Id target) {
    const auto found = std::ranges::find(phase.present, target, &recording::Presence::target);
    return found != phase.present.end() ? *found : recording::Presence{};
}

// One pair may have met a stall that no baseline did, so it gets the widest of intervals.
Prior prior_for(Prior prior, size_t pairs) {
    constexpr size_t enough_pairs = 7;
    return {prior.variance, std::min(prior.degrees, pairs == 1 ? 2 : saturating_sub(enough_pairs, pairs))};
}

Verdict verdict_of(const CurvePoint& point) {
    constexpr size_t fewest = CurvePoint::fewest_pairs;
    if (point.experiments < fewest && point.most <= CurvePoint::negligible) return Verdict::no_gain;
    if (point.low > 0 && point.experiments > 1) return Verdict::gain;
    if (point.experiments < fewest) return Verdict::not_enough_data;
    if (point.high < -CurvePoint::negligible) return Verdict::contention;
    return point.high <= CurvePoint::negligible ? Verdict::no_gain : Verdict::not_enough_data;
}

// Where the slope of the curve's start would reach the gain at its end, if that is shown to be well before the end.
std::optional<unsigned> flattening_of(const std::vector<CurvePoint>& points) {
    const CurvePoint& last = points.back();
    const auto first =
        std::ranges::find_if(points, [](const CurvePoint& point) { return point.speedup != 0 && point.low > 0; });
    if (first == points.end() || last.high >= 0.9 * first->low * last.speedup / first->speedup) return std::nullopt;
    constexpr unsigned step = 5;
    return std::max<unsigned>(first->speedup,
                              std::lround(std::max(last.gain, 0.0) / first->gain * first->speedup / step) * step);
}

}  // namespace

void judge(Curve& curve, bool is_sparse) {
    const auto distance = [&](const CurvePoint& point) {
        return std::pair(is_sparse && verdict_of(point) == Verdict::not_enough_data,
                         std::abs(static_cast<int>(point.speedup) - 50));
    };
    curve.headline = std::ranges::min_element(curve.points, {}, distance) - curve.points.begin();
    curve.verdict = verdict_of(curve.head());
    curve.flattens_at = flattening_of(curve.points);
}

double Experiments::Pair::weight() const { return std::min(baseline.seconds, experiment.seconds); }

void Experiments::add_baseline(const Phase& baseline) {
    has_outside_waits_ = has_outside_waits_ || !baseline.hardly_waited;
    for (const recording::PointMarks& measured : baseline.points) {
        const auto pace = baseline_reading(measured, false);
        for (const bool is_latency : {false, true}) {
            const auto reading = baseline_reading(measured, is_latency);
            if (!reading || !pace) continue;
            Baselines& all = baselines_[{measured.point, is_latency}];
            all.readings.push_back(*reading);
            all.latencies.add(measured.latencies);
            // It stands for all the visits since the last baseline, or since its run began.
            const uint64_t visits = measured.marks.back().visits;
            const uint64_t before = std::exchange(all.last_visits, visits);
            if (baseline.length == 0) continue;
            const uint64_t stands_for =
                before != 0 && before < visits ? visits - before : visits - measured.marks.front().visits;
            const double length = pace->time * static_cast<double>(stands_for);
            all.length += length;
            for (const recording::Presence& present : baseline.present) {
                const double share = static_cast<double>(present.time) / static_cast<double>(baseline.length);
                all.presences[present.target].add({share, share * pace->time}, length);
            }
        }
    }
}

void Experiments::add_pair(const Phase& baseline, const Phase& experiment) {
    const recording::Presence before = presence_in(baseline, experiment.target);
    const double presence = static_cast<double>(before.time) / static_cast<double>(std::max<Nanos>(baseline.length, 1));
    for (const recording::PointMarks& measured : experiment.points) {
        const auto base = std::ranges::find(baseline.points, measured.point, &recording::PointMarks::point);
        for (const bool is_latency : {false, true}) {
            const Measure measure = {measured.point, is_latency};
            const auto slower = base != baseline.points.end() ? baseline_reading(*base, is_latency) : std::nullopt;
            const auto faster = reading_of(measured, is_latency);
            if (!slower || !faster || !baselines_.contains(measure)) continue;
            const Pair pair = {*slower,
                               *faster,
                               {presence, presence * baseline_reading(*base, false).value_or(Reading{}).time},
                               before.sightings,
                               presence_in(experiment, experiment.target).sightings,
                               experiment.credit_error / 1000.0,
                               std::max(baseline.displaced, experiment.displaced) / 1000.0};
            if (experiment.check != wire::Check::none) {
                checks_[{measure, experiment.check}].push_back(pair);
                continue;
            }
            BothSeries& both = series_[measure][experiment.target];
            Series& series = is_latency && experiment.spared_arrivals ? both.spared : both.paused;
            series.by_speedup[experiment.percent].push_back(pair);
            series.timed_by_probes += experiment.timed_by_probes ? 1 : 0;
            if (!is_latency) continue;
            series.baseline_latencies.add(base->latencies);
            series.latencies[experiment.percent].add(measured.latencies);
            series.latencies_on_schedule[experiment.percent].add(
                measured.in_flight_on_schedule != 0 ? measured.latencies_on_schedule : measured.latencies);
        }
    }
}

std::vector<Measure> Experiments::measures() const {
    std::vector<Measure> found;
    found.reserve(baselines_.size());
    for (const auto& [measure, all] : baselines_) found.push_back(measure);
    return found;
}

std::vector<Id> Experiments::targets(Measure measure) const {
    std::vector<Id> found;
    if (!series_.contains(measure)) return found;
    for (const auto& [target, series] : series_.at(measure)) found.push_back(target);
    return found;
}

double Experiments::baseline(Measure measure) const {
    if (!baselines_.contains(measure)) return 0;
    double sum = 0;
    double weights = 0;
    for (const Reading& reading : baselines_.at(measure).readings) {
        const double weight = measure.is_latency ? reading.seconds : reading.seconds / reading.time;
        sum += reading.time * weight;
        weights += weight;
    }
    return sum / weights;
}

std::vector<Percentile> Experiments::baseline_percentiles(Id point) const {
    const auto found = baselines_.find({point, true});
    return found != baselines_.end() ? compare(found->second.latencies, found->second.latencies)
                                     : std::vector<Percentile>();
}

// Two baselines in a row are a pair with no effect, so they show the noise of experiments that have few pairs yet.
Prior Experiments::spread_of(Measure measure) const {
    const Baselines& all = baselines_.at(measure);
    const std::vector<Reading>& readings = all.readings;
    if (readings.size() < 2 || all.spread.first == readings.size()) return all.spread.second;
    std::vector<Weighted> squares;
    for (size_t i = 1; i < readings.size(); ++i) {
        const double change = std::log(readings[i].time / readings[i - 1].time);
        squares.push_back({change * change * std::min(readings[i].seconds, readings[i - 1].seconds), 1});
    }
    // One stalled baseline must not widen every interval. For normal noise, this cap is three standard deviations.
    const double cap = 20 * weighted_median(squares);
    double sum = 0;
    for (const Weighted& square : squares) sum += std::min(square.value, cap);
    constexpr size_t most_degrees = 6;
    all.spread = {readings.size(), {sum / static_cast<double>(squares.size()), std::min(squares.size(), most_degrees)}};
    return all.spread.second;
}

double Experiments::noise_of_pair(Measure measure) const {
    if (!baselines_.contains(measure)) return 0;
    return 200 * std::sqrt(spread_of(measure).variance / baselines_.at(measure).readings.back().seconds);
}

CurvePoint Experiments::summarise(Measure measure, unsigned speedup, const std::vector<const Pair*>& pairs,
                                  bool on_schedule) const {
    const auto time_of = [=](const Pair& pair) {
        return on_schedule ? pair.experiment.on_schedule : pair.experiment.time;
    };
    double weights = 0;
    double slower = 0;
    double faster = 0;
    Measured measured = {
        .is_latency = measure.is_latency, .pairs = pairs.size(), .speedup = speedup / 100.0, .cost = cost(measure)};
    for (const Pair* pair : pairs) weights += pair->weight();
    for (const Pair* pair : pairs) {
        const double share = pair->weight() / weights;
        measured.paused += share * pair->experiment.paused;
        measured.credit_error += share * pair->credit_error;
        measured.displaced += share * pair->displaced;
        slower += share * pair->baseline.time;
        faster += share * time_of(*pair);
    }
    std::vector<Weighted> ratios;
    for (const Pair* pair : pairs) {
        // Latency is skewed, and the mean of its ratios is not the ratio of its means. This is that ratio, made linear.
        const double linear = faster / slower + (time_of(*pair) - faster / slower * pair->baseline.time) / slower;
        ratios.push_back({measure.is_latency ? linear : pair->experiment.time / pair->baseline.time, pair->weight()});
    }
    const Estimate ratio = robust_mean(ratios, prior_for(spread_of(measure), pairs.size()));
    measured.gain = 1 - (measure.is_latency ? faster / slower : ratio.mean);
    measured.noise = ratio.margin;

    CurvePoint point = with_all_errors(measured);
    point.speedup = speedup;
    point.experiments = pairs.size();
    return point;
}

// Experiments are made while the code runs. This compares how much it ran then with the whole run. Other load changes
// its share of the time, but not its time for a visit, so both must have fallen.
double Experiments::share_of_run(Measure measure, Id target, const std::vector<const Pair*>& pairs) const {
    const Baselines& all = baselines_.at(measure);
    Presence presence;
    double weights = 0;
    double sightings = 0;
    for (const Pair* pair : pairs) {
        presence.add(pair->presence, pair->weight());
        weights += pair->weight();
        sightings += pair->seen_in_baseline;
    }
    if (sightings == 0 || presence.per_visit == 0 || !all.presences.contains(target)) return 1;
    const Presence& in_run = all.presences.at(target);
    const double share =
        std::max(in_run.of_time / presence.of_time, in_run.per_visit / presence.per_visit) * weights / all.length;
    return 1 - share > std::max(0.12, 3 / std::sqrt(sightings)) ? share : 1;
}

std::optional<Curve> Experiments::curve(Measure measure, Id target, bool waits) const {
    if (!series_.contains(measure) || !series_.at(measure).contains(target)) return std::nullopt;
    const bool on_schedule = measure.is_latency && follows_clock(measure.point, target);
    // Pauses bunch the requests that come by the clock, so pairs from before that was known serve only as a stopgap.
    const BothSeries& both = series_.at(measure).at(target);
    const Series& wanted = on_schedule ? both.spared : both.paused;
    const Series& series = !wanted.by_speedup.empty() ? wanted : on_schedule ? both.paused : both.spared;
    std::vector<Weighted> sightings;
    for (const auto& [speedup, pairs] : series.by_speedup) {
        for (const Pair& pair : pairs)
            sightings.push_back({1.0 * std::max(pair.seen_in_baseline, pair.seen_in_experiment), 1});
    }
    // A pair in which frequent code went missing lies across two phases of the program.
    constexpr double frequent = 8;
    const bool is_frequent = weighted_median(sightings) >= frequent;

    Curve curve;
    std::vector<const Pair*> all_kept;
    for (const auto& [speedup, pairs] : series.by_speedup) {
        std::vector<const Pair*> kept;
        for (const Pair& pair : pairs) {
            if (!is_frequent || std::min(pair.seen_in_baseline, pair.seen_in_experiment) != 0) kept.push_back(&pair);
        }
        if (kept.empty()) continue;
        all_kept.insert(all_kept.end(), kept.begin(), kept.end());
        CurvePoint& point = curve.points.emplace_back(summarise(measure, speedup, kept, on_schedule));
        if (measure.is_latency)
            point.percentiles = compare(series.baseline_latencies,
                                        (on_schedule ? series.latencies_on_schedule : series.latencies).at(speedup));
    }
    if (curve.points.empty()) return std::nullopt;
    curve.timed_by_probes = 2 * series.timed_by_probes > sightings.size();
    curve.share_of_run = share_of_run(measure, target, all_kept);

    const Pacing paced = measure.is_latency ? Pacing() : pacing(measure.point);
    const bool cannot_gain =
        !measure.is_latency && (waits ? paced.is_shown_fixed() : is_paced_for(measure.point, target));
    for (CurvePoint& point : curve.points) {
        if (point.has_interval()) {
            point.low *= curve.share_of_run;
            point.high *= curve.share_of_run;
        }
        point.gain *= curve.share_of_run;
        // Until the checks are sure, what looks like a gain may be only the pauses.
        if (waits ? paced.casts_doubt_on_waits() : paced.casts_doubt_on_code()) point.low = std::min(point.low, 0.0);
        if (!cannot_gain) continue;
        point.high = point.speedup * std::max(0.01, paced.most_response());
        point.gain = 0;
        point.low = -point.high;
    }
    judge(curve, false);
    if (cannot_gain) curve.verdict = Verdict::paced;
    return curve;
}

// Speeding some code up cannot move the pace more than slowing all code down does. So a gain that the checks rule out
// is only the pauses that were taken off the clock.
bool Experiments::is_paced_for(Id point, Id target) const {
    const Pacing checked = pacing(point);
    const auto all = series_.find({point, false});
    if (checked.is_paced() || all == series_.end() || !all->second.contains(target)) return checked.is_paced();
    std::vector<Weighted> slopes;
    for (const auto& [speedup, pairs] : all->second.at(target).paused.by_speedup) {
        if (speedup == 0) continue;
        for (const Pair& pair : pairs)
            slopes.push_back(
                {(1 - pair.experiment.time / pair.baseline.time) * 100 / speedup, pair.weight() * speedup * speedup});
    }
    const Estimate slope = robust_mean(slopes);
    return slope.margin && checked.to_running.is_nil_beside(slope.mean - *slope.margin);
}

bool Experiments::is_paced(Id point) const {
    return pacing(point).is_paced() ||
           std::ranges::any_of(targets({point, false}), [&](Id target) { return is_paced_for(point, target); });
}

bool Experiments::follows_clock(Id point, Id target) const {
    // Sparing requests that only sleep between them does no harm, so this asks for less than denying a gain does.
    const Pacing checked = pacing(point);
    const bool seems_to = checked.to_everything.pairs >= CurvePoint::fewest_pairs && checked.to_everything.high() < 1;
    return checked.ignores_waits() && (seems_to || is_paced_for(point, target));
}

Response Experiments::response_to(Id point, wire::Check check) const {
    const auto found = checks_.find({{point, false}, check});
    if (found == checks_.end()) return {};
    std::vector<Weighted> changes;
    double stretch = 0;
    double displaced = 0;
    for (const Pair& pair : found->second) {
        const double kept = std::clamp(1 - pair.experiment.paused, 0.1, 0.99);
        changes.push_back({std::log(std::max(pair.experiment.time, 1.0) / kept / pair.baseline.time), pair.weight()});
        stretch -= std::log(kept) / static_cast<double>(found->second.size());
        displaced += pair.displaced / static_cast<double>(found->second.size());
    }
    const Estimate change = robust_mean(changes, prior_for(spread_of({point, false}), changes.size()));
    const double noise = change.margin.value_or(1) / stretch;
    // A thread that waits for its turn on a processor may lose nothing by a pause. But only a clock keeps the pace
    // steady beside other load while waits are lengthened too.
    const double doubt = check == wire::Check::pause_everything ? std::min(displaced, 3 * noise) : displaced;
    return {change.mean / stretch, noise + doubt, changes.size(), doubt};
}

Cost Experiments::cost(Measure measure) const {
    const auto found = checks_.find({measure, wire::Check::dark});
    if (found == checks_.end()) return {};
    std::vector<Weighted> changes;
    double displaced = 0;
    for (const Pair& pair : found->second) {
        changes.push_back({std::log(pair.baseline.time / std::max(pair.experiment.time, 1.0)), pair.weight()});
        displaced += pair.displaced / static_cast<double>(found->second.size());
    }
    Estimate change = robust_mean(changes, prior_for(spread_of(measure), changes.size()));
    // Other load can halve the pace of one phase and spare the next, however steady the baselines have been.
    if (change.margin) change.margin = std::hypot(*change.margin, displaced * std::expm1(change.mean) * 2);
    return {std::expm1(change.mean), change.margin, changes.size()};
}

Pacing Experiments::pacing(Id point) const {
    return {response_to(point, wire::Check::pause_running), response_to(point, wire::Check::pause_everything),
            has_outside_waits_};
}

}  // namespace fulcrum::estimate
