#include "collect/causal/pairs.h"

namespace fulcrum::collect {
namespace {

constexpr Nanos shortest_phase = 24 * millisecond;
constexpr Nanos usual_phase = 100 * millisecond;
constexpr Nanos longest_phase = second;
constexpr Nanos fewest_visits_per_phase = 4;
// A queue forgets its past only after some dozens of requests.
constexpr Nanos requests_per_phase = 300;

// How far apart the paces of a phase's quarters are, as a share of the slowest.
double jitter_of(const std::vector<recording::Mark>& marks) {
    std::vector<double> paces;
    const size_t step = std::max<size_t>(1, (marks.size() - 1) / 3);
    for (size_t i = step; i < marks.size(); i += step)
        paces.push_back(static_cast<double>(marks[i].time - marks[i - step].time) /
                        static_cast<double>(marks[i].visits - marks[i - step].visits));
    return 1 - std::ranges::min(paces) / std::max(std::ranges::max(paces), 1.0);
}

}  // namespace

Nanos Pairs::step(Nanos now, Nanos so_far) {
    for (;;) {
        if (!phase_) begin_pair(now, so_far);
        if (!phase_) return UINT64_MAX;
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
    // Where visits come in bunches, most of the noise is at a phase's two ends.
    const bool is_bunched = is_bunched_ && sharing == 1;
    const Nanos visits = has_requests || is_bunched ? requests_per_phase : sharing == 1 ? 48 : 20;
    const Nanos enough = std::max({usual_phase, visits * interval, so_far / 100});
    const Nanos length =
        std::clamp(so_far / (is_bunched ? 4 : 3 + 2 * sharing), shortest_phase, std::min(enough, longest_phase));
    return std::max(length, fewest_visits_per_phase * interval);
}

// With nothing to try there is still a baseline, which tells for how much of the run that was so.
void Pairs::begin_pair(Nanos now, Nanos so_far) {
    std::vector<recording::Id> points;
    for (const size_t index : parts_.progress.active(now)) points.push_back(parts_.progress.id_of(index));
    if (points.empty() || parts_.times.all().empty()) return;
    is_bunched_ = jitter_ > 0.1;
    length_ = phase_length(now, so_far);
    const Nanos recently = saturating_sub(now, std::max(2 * length_, 200 * millisecond));
    experiment_ = parts_.planner.choose(recently, points).value_or(wire::Experiment{});
    parts_.probes.use_bracket(experiment_, parts_.times);
    // A check can leave a backlog, which would pass for a fast baseline.
    in_baseline_ = experiment_.target == 0 || random_() % 2 == 0;
    ++parts_.last_group;
    begin_phase(now);
}

void Pairs::begin_phase(Nanos now) {
    parts_.ledger.select(in_baseline_ ? experiment_.baseline() : experiment_, now);
    parts_.times.begin_phase();
    began_ = now;
    delay_at_start_ = parts_.ledger.global(now);
    phase_.emplace(parts_.progress, now, length_, is_bunched_);
}

void Pairs::end_phase(Nanos now) {
    const wire::Experiment made = in_baseline_ ? wire::Experiment{} : experiment_;
    const recording::Phase record = {
        {},
        parts_.last_group,
        made.target,
        made.percent,
        phase_ ? phase_->finish(now, parts_.recorder.origin()) : std::vector<recording::PointMarks>(),
        made.check,
        made.bracket != 0,
        saturating_sub(now - began_, parts_.ledger.global(now) - delay_at_start_),
        parts_.times.presence(experiment_.target)};
    phase_.reset();
    if (!record.points.empty()) parts_.recorder.writer().write(record);
    if (in_baseline_) parts_.planner.add_baseline(record);
    if (in_baseline_ && !record.points.empty()) jitter_ += (jitter_of(record.points[0].marks) - jitter_) / 3;
    if (!first_ && experiment_.is_set()) {
        first_ = record;
        in_baseline_ = !in_baseline_;
        return begin_phase(now);
    }
    parts_.ledger.select({}, now);
    if (first_) in_baseline_ ? parts_.planner.add_pair(record, *first_) : parts_.planner.add_pair(*first_, record);
    first_.reset();
}

// The second phase of a pair is worth keeping even in part.
void Pairs::cut_short(Nanos now) {
    if (!phase_ || !first_) return;
    phase_->cut_short();
    end_phase(now);
}

}  // namespace fulcrum::collect
