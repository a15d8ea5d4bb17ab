#include "collect/causal/phase_timer.h"

namespace fulcrum::collect {

// Rounds that were under way when the phase began are a mixture of two phases, so the first eighth is never used.
void PhaseTimer::mark() {
    marks_.resize(progress_.table().size());
    for (size_t i = 0; i < marks_.size(); ++i) {
        const auto stamp = progress_.table().points[i].last_stamp();
        if (!stamp || stamp->time < start_ + length_ / 8) continue;
        if (marks_[i].empty() || stamp->visits > marks_[i].back().visits)
            marks_[i].push_back({stamp->visits, stamp->time, stamp->delay});
    }
}

bool PhaseTimer::all_awaited_have(size_t marks) const {
    return std::ranges::all_of(awaited_,
                               [&](size_t point) { return point < marks_.size() && marks_[point].size() >= marks; });
}

// A mark at each quarter lets the analysis see whether the program was still settling after the first.
std::optional<Nanos> PhaseTimer::step(Nanos now) {
    const auto due = [&] { return start_ + length_ * (quarters_marked_ + 1) / 4; };
    const auto next = [&] {
        constexpr Nanos closest = 3 * millisecond;
        return marks_often_ && quarters_marked_ != 0 ? std::min(due(), now + std::max(length_ / 48, closest)) : due();
    };
    if (now < due() && now >= next_mark_ && quarters_marked_ != 0) mark(), next_mark_ = next();
    if (now < due()) return quarters_marked_ != 0 ? next_mark_ : due();
    mark();
    for (size_t i = 0; i < marks_.size() && quarters_marked_ == 0; ++i) {
        if (progress_.has_requests(i)) after_warm_up_[i] = progress_.requests(i, now);
    }
    ++quarters_marked_;
    if (quarters_marked_ >= 4 && (all_awaited_have(2) || now >= start_ + 4 * length_)) return std::nullopt;
    return next_mark_ = std::max(next(), now + millisecond);
}

std::vector<recording::PointMarks> PhaseTimer::finish(Nanos now, Nanos origin) const {
    std::vector<recording::PointMarks> found;
    for (size_t i = 0; i < marks_.size(); ++i) {
        if (marks_[i].size() < 2 || progress_.id_of(i) == 0) continue;
        recording::PointMarks& point = found.emplace_back(recording::PointMarks{progress_.id_of(i), marks_[i]});
        for (recording::Mark& mark : point.marks) mark.time = saturating_sub(mark.time, origin);
        if (after_warm_up_.contains(i)) progress_.measure_requests(i, after_warm_up_.at(i), now, point);
    }
    return found;
}

}  // namespace fulcrum::collect
