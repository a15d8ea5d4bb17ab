#include "collect/causal/pairs.h"

namespace fulcrum::collect {
namespace {

constexpr Nanos shortest_phase = 24 * millisecond;
constexpr Nanos usual_phase = 100 * millisecond;
constexpr Nanos longest_phase = second;
constexpr Nanos fewest_visits_per_phase = 4;
// A queue forgets its past only after some dozens of requests.
constexpr Nanos requests_per_phase = 300;

}  // namespace

Nanos Pairs::step(Nanos now, Nanos so_far) {
    for (;;) {
        // A check's backlog would pass for the next phase's latency.
        if (now < rests_until_ && parts_.progress.in_flight() > in_flight_at_start_ + 1) return now + length_ / 8;
        rests_until_ = 0;
        if (planned_.empty()) begin_group(now, so_far);
        if (planned_.empty()) return UINT64_MAX;
        if (!phase_) begin_phase(now);
        if (const auto next = phase_->step(now)) return *next;
        end_phase(now);
    }
}

// Phases start short, so that a short run gets an answer, and lengthen, so that a long one gets a good answer.
Nanos Pairs::phase_length(Nanos now, Nanos so_far) const {
    const Nanos sharing = std::clamp<Nanos>(parts_.planner.candidates_worth_trying(), 1, 4);
    const Nanos interval = parts_.progress.slowest_interval(now);
    const bool has_requests = std::ranges::any_of(parts_.progress.active(now),
                                                  [&](size_t point) { return parts_.progress.has_requests(point); });
    // Beyond a few dozen visits, more pairs are worth more than longer ones, unless a queue is slow to settle.
    const Nanos visits = has_requests ? requests_per_phase : sharing == 1 ? 48 : 20;
    const Nanos enough = std::max({usual_phase, visits * interval, so_far / 100});
    const Nanos length = std::clamp(so_far / (3 + 2 * sharing), shortest_phase, std::min(enough, longest_phase));
    return std::max(length, fewest_visits_per_phase * interval);
}

// With nothing to try there is still a baseline, which tells for how much of the run that was so.
void Pairs::begin_group(Nanos now, Nanos so_far) {
    std::vector<recording::Id> points;
    for (const size_t index : parts_.progress.active(now)) points.push_back(parts_.progress.id_of(index));
    if (points.empty() || parts_.times.all().empty()) return;
    length_ = phase_length(now, so_far);
    const auto experiment = parts_.planner.choose(saturating_sub(now, std::max(2 * length_, 200 * millisecond)));
    const auto check = parts_.planner.choose_check(points);
    planned_ = {{experiment.value_or(wire::Experiment{}).baseline(), true}};
    const bool is_first = random_() % 2 == 0;
    if (experiment) is_first ? planned_.push_front({*experiment}) : planned_.push_back({*experiment});
    // Pauses can leave a backlog, which would pass for a fast baseline, so a check that has them comes last.
    if (check) is_first || check->pauses_all() ? planned_.push_back({*check}) : planned_.push_front({*check});
    baseline_.reset();
    before_baseline_.reset();
    ++parts_.last_group;
}

void Pairs::begin_phase(Nanos now) {
    const wire::Experiment experiment = planned_.front().experiment;
    share_error_ = experiment.target != 0 ? parts_.shares.publish(experiment.target, parts_.shared.shares) : 0;
    parts_.shared.ledger.select(experiment, now);
    parts_.times.begin_phase();
    began_ = now;
    delay_at_start_ = parts_.shared.ledger.global(now);
    use_at_start_ = parts_.shared.ledger.use(parts_.processors);
    in_flight_at_start_ = parts_.progress.in_flight();
    phase_.emplace(parts_.progress, now, length_, experiment.pauses_all());
}

void Pairs::end_phase(Nanos now) {
    wire::Ledger& ledger = parts_.shared.ledger;
    const auto [experiment, is_baseline] = planned_.front();
    planned_.pop_front();
    const wire::Ledger::Use use = ledger.use(parts_.processors);
    const recording::Phase record = {{},
                                     parts_.last_group,
                                     is_baseline ? 0 : experiment.target,
                                     experiment.percent,
                                     std::exchange(phase_, std::nullopt)->finish(now, parts_.origin),
                                     experiment.check,
                                     !is_baseline && parts_.times.is_inside_zones(experiment.target),
                                     saturating_sub(now - began_, ledger.global(now) - delay_at_start_),
                                     parts_.times.presence(experiment.target),
                                     recording::thousandths(share_error_),
                                     use.displaced_since(use_at_start_),
                                     experiment.spares_arrivals,
                                     use.outside - use_at_start_.outside < (now - began_) / 50};
    if (!record.points.empty()) parts_.write(record);
    if (planned_.empty()) ledger.select({}, now);
    if (experiment.pauses_all()) rests_until_ = now + 4 * length_;
    if (!is_baseline) return baseline_ ? parts_.planner.add_pair(*baseline_, record) : void(before_baseline_ = record);
    parts_.planner.add_baseline(baseline_.emplace(record));
    if (before_baseline_) parts_.planner.add_pair(record, *before_baseline_);
}

// A phase that completes a pair is worth keeping even in part.
void Pairs::cut_short(Nanos now) {
    if (!phase_ || (!baseline_ && !before_baseline_)) return;
    phase_->step(now);
    end_phase(now);
}

}  // namespace fulcrum::collect
