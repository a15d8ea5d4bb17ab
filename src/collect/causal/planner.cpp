#include "collect/causal/planner.h"

#include <cmath>

namespace fulcrum::collect {
namespace {

using estimate::CurvePoint;
using estimate::Measure;
using wire::Check;

constexpr unsigned usual_speedup = 50;
// A program that is paced at up to four fifths of what it can do still keeps up.
constexpr uint8_t check_percent = 20;
// Requests that come at random hide that in their noise. A backlog does no harm there, since their begins are counted.
constexpr uint8_t strong_check_percent = 40;

double ratio(Nanos part, Nanos whole) {
    return static_cast<double>(part) / static_cast<double>(std::max<Nanos>(whole, 1));
}

}  // namespace

bool Planner::worth_trying(const Seen& seen) const {
    // Where the time is spread thinly, no one line gains enough to be measured.
    if (seen.target.stands_for_lines && seen.running < 2 * times_.hottest()) return false;
    // On many processors a line can set the pace with a small share of their time, so the bar is low.
    return seen.is_candidate &&
           (guided_ || ratio(seen.running, times_.running()) >= 0.005 || ratio(seen.waiting, elapsed_) >= 0.02);
}

size_t Planner::candidates_worth_trying() const {
    return std::ranges::count_if(times_.all(), [&](const auto& entry) { return worth_trying(entry.second); });
}

// The most that it can gain at the usual speed-up, in points. A queue multiplies what a request's own code gains.
double Planner::bound(const Seen& seen, bool is_latency) const {
    const double share = ratio(seen.running + seen.waiting, elapsed_);
    return usual_speedup *
           std::min(1.0, is_latency ? 3 * std::max(share, ratio(seen.running, times_.running())) : share);
}

std::map<Measure, Planner::Best> Planner::leaders() const {
    std::map<Measure, Best> found;
    for (const auto& [target, candidate] : candidates_) {
        for (const auto& [measure, curve] : candidate.curves) {
            const Best rival = {target, measure, curve.head()};
            Best& leader = found.try_emplace(measure, rival).first->second;
            if (rival.point.merit() > leader.point.merit()) leader = rival;
        }
    }
    return found;
}

// How much one more pair would narrow an interval, weighted by how much the interval matters.
double Planner::need(uint32_t target, const Seen& seen, const std::map<Measure, Best>& leaders) const {
    static const Candidate untried;
    const Candidate& candidate = candidates_.contains(target) ? candidates_.at(target) : untried;
    if (guided_) return (1 + bound(seen, false) / 1000) / (candidate.tries + 0.5);
    const bool has_latency = std::ranges::any_of(leaders, [](const auto& entry) { return entry.first.is_latency; });
    const auto value = [&](double most, double margin, Measure measure) {
        const double noise = experiments_.noise_of_pair(measure);
        return std::pow(most, 0.25) * (margin - margin * noise / std::max(std::hypot(margin, noise), 1e-9));
    };
    // Most waits are those of threads with nothing to do.
    const double guess = bound(seen, has_latency) * (seen.mostly_waits() ? 0.3 : 1);
    // Code that may well matter gets a first try, however noisy the pairs are.
    const bool is_due = candidate.curves.empty() && (leaders.empty() || guess >= 2 * CurvePoint::negligible);
    double most_needed = is_due ? 2 * std::pow(guess, 1.25) : 0;
    for (const auto& [measure, leader] : leaders) {
        if (candidate.curves.empty()) most_needed = std::max(most_needed, 2 * value(guess, guess, measure));
    }
    for (const auto& [measure, curve] : candidate.curves) {
        const CurvePoint& point = curve.head();
        const double limit = bound(seen, measure.is_latency);
        const double most = std::min(std::max(point.high, -point.low), limit);
        const bool is_dropped =
            point.experiments >= CurvePoint::fewest_pairs && curve.verdict == estimate::Verdict::paced;
        // It has no verdict yet, however well its first pairs agree.
        const bool is_new =
            point.experiments < CurvePoint::fewest_pairs && curve.verdict == estimate::Verdict::not_enough_data;
        // More pairs reduce only the noise.
        const double noise = experiments_.noise_of_pair(measure) / std::sqrt(point.experiments);
        const double margin = noise != 0 ? std::min(point.margin(), noise) : point.margin();
        if (!is_dropped)
            most_needed =
                std::max(most_needed, value(most, std::clamp(margin, is_new ? limit / 4 : 0, limit), measure));
    }
    return most_needed / (1 + candidate.tries - candidate.pairs);
}

unsigned Planner::next_speedup(const Candidate& candidate, bool others_wait) const {
    if (!speedups_.empty()) return speedups_[candidate.tries % speedups_.size()];
    // The rest of a curve is worth having only once there is a gain to shape, and that is well known.
    const auto matters = [](const auto& entry) {
        const CurvePoint& point = entry.second.head();
        return point.experiments >= 3 && point.differs_from_zero() &&
               point.margin() < std::max(CurvePoint::negligible, std::abs(point.gain) / 12);
    };
    if (others_wait || std::ranges::none_of(candidate.curves, matters)) return usual_speedup;
    constexpr std::array<unsigned, 6> cycle = {usual_speedup, 75, usual_speedup, 25, usual_speedup, 100};
    return cycle[candidate.tries % cycle.size()];
}

bool Planner::has_random_requests(recording::Id point) const {
    return experiments_.baseline({point, true}) != 0 &&
           experiments_.noise_of_pair({point, false}) > check_percent / 2.0;
}

Check Planner::check_due(recording::Id point) const {
    const estimate::Pacing pacing = experiments_.pacing(point);
    const estimate::Response& running = pacing.to_running;
    const estimate::Response& everything = pacing.to_everything;
    const bool is_known = running.low() > 0.4 || (running.pairs >= 4 && (running.margin < 0.1 || pacing.is_paced()));
    const bool waits_are_known = everything.pairs >= 3 && (everything.margin < 0.15 || everything.low() > 0.5 ||
                                                           (everything.pairs >= 6 && pacing.keeps_time()));
    // One more like these would show that the program is paced.
    if (running.pairs + 1 == CurvePoint::fewest_pairs && running.high() < 0.15) return Check::pause_running;
    // That check tells of a clock soonest, and which pairs of random requests count depends on it.
    const bool may_follow_clock = has_random_requests(point) || running.seems_nil();
    // Beside other load the waits may never be known well, but a clock can be ruled out.
    const bool has_no_clock = everything.pairs >= CurvePoint::fewest_pairs && everything.is_shown();
    if (may_follow_clock && !waits_are_known && !has_no_clock) return Check::pause_everything;
    if (pacing.is_fixed() && pacing.keeps_time()) return Check::none;
    const bool waits_matter = running.pairs >= 2 && running.mean < 0.7;
    if (waits_matter && !waits_are_known && (is_known || everything.pairs + 1 < running.pairs))
        return Check::pause_everything;
    return is_known ? Check::none : Check::pause_running;
}

std::optional<wire::Experiment> Planner::choose(Nanos since) {
    const std::map<Measure, Best> leading = leaders();
    uint32_t best = 0;
    double best_need = 0;
    uint32_t untried = 0;
    double untried_bound = 1;
    for (const auto& [target, seen] : times_.all()) {
        if (seen.last_seen < since || !worth_trying(seen)) continue;
        if (!candidates_.contains(target) && bound(seen, false) >= untried_bound) {
            untried = target;
            untried_bound = bound(seen, false);
        }
        if (const double found = need(target, seen, leading); found > best_need) {
            best = target;
            best_need = found;
        }
    }
    // Whatever may gain a point gets a row in time, even where the noise hides most of it.
    if (untried != 0 && groups_ % 3 == 2) best = untried;
    if (best == 0) return std::nullopt;
    Candidate& candidate = candidates_[best];
    const auto is_on_schedule = [&](Measure measure) {
        return measure.is_latency && experiments_.follows_clock(measure.point, best);
    };
    const wire::Experiment chosen = {
        best, static_cast<uint8_t>(next_speedup(candidate, untried != 0)), Check::none,
        !times_.all().at(best).mostly_waits() && std::ranges::any_of(experiments_.measures(), is_on_schedule)};
    ++candidate.tries;
    return chosen;
}

// Checks of the pace come early, since every answer rests on them.
std::optional<wire::Experiment> Planner::choose_check(const std::vector<recording::Id>& points) {
    if (candidates_.empty()) return std::nullopt;
    const size_t turn = groups_++;
    if (turn % 4 == 2) return wire::Experiment{0, 0, Check::dark};
    for (const recording::Id point : turn < 24 || turn % 4 == 0 ? points : std::vector<recording::Id>()) {
        if (const Check check = check_due(point); check != Check::none)
            return wire::Experiment{0, has_random_requests(point) ? strong_check_percent : check_percent, check};
    }
    return std::nullopt;
}

void Planner::update_curves(uint32_t target) {
    for (const Measure measure : experiments_.measures()) {
        if (auto curve = experiments_.curve(measure, target, times_.all().at(target).mostly_waits()))
            candidates_[target].curves[measure] = std::move(*curve);
    }
}

void Planner::add_pair(const recording::Phase& baseline, const recording::Phase& experiment) {
    experiments_.add_pair(baseline, experiment);
    if (experiment.check != Check::none) {
        for (const auto& [target, candidate] : candidates_) update_curves(target);
        return;
    }
    ++pairs_;
    ++candidates_[experiment.target].pairs;
    update_curves(experiment.target);
}

std::optional<Planner::Best> Planner::best() const {
    std::optional<Best> found;
    for (const auto& [measure, leader] : leaders()) {
        if (leader.point.low > 0 && (!found || leader.point.merit() > found->point.merit())) found = leader;
    }
    return found;
}

bool Planner::is_settled() const {
    constexpr size_t fewest_pairs = 6;
    const std::map<Measure, Best> leading = leaders();
    for (const auto& [measure, leader] : leading) {
        const CurvePoint& top = leader.point;
        const bool is_whole_run = measure.point == recording::whole_run_id;
        const estimate::Pacing pacing = experiments_.pacing(measure.point);
        // Beside other load the checks' margins have a floor, so more of them may be due for ever.
        const bool is_paced = experiments_.is_paced(measure.point) && pacing.ignores_waits() &&
                              pacing.to_everything.pairs >= CurvePoint::fewest_pairs;
        if (!is_whole_run && !is_paced && check_due(measure.point) != Check::none) return false;
        if (!measure.is_latency && (is_paced || pacing.is_fixed())) continue;
        if (top.experiments < fewest_pairs || top.margin() > std::max(2.0, top.gain / 8)) return false;
        // A rival is beaten, or is known to be no more than a little better.
        const double beaten = std::max(top.low, CurvePoint::negligible);
        for (const auto& [target, seen] : times_.all()) {
            if (target == leader.target || !worth_trying(seen) ||
                (!guided_ && bound(seen, measure.is_latency) < beaten))
                continue;
            const auto known = candidates_.find(target);
            if (known == candidates_.end() || !known->second.curves.contains(measure)) return false;
            const CurvePoint& rival = known->second.curves.at(measure).head();
            const bool is_level = rival.experiments >= fewest_pairs && rival.high < top.gain + CurvePoint::negligible;
            if (rival.experiments < 2 || (rival.high >= beaten && !is_level)) return false;
        }
    }
    return !leading.empty();
}

}  // namespace fulcrum::collect
