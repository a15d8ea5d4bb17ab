#include "collect/causal/target_times.h"

#include <bit>

namespace fulcrum::collect {

void TargetTimes::count(const wire::Counted& counted, std::span<const uint32_t> targets) {
    const Nanos time = counted.running + counted.waiting;
    running_ += counted.running;
    for (uint32_t left = counted.zones; left != 0; left &= left - 1) in_zones_[std::countr_zero(left)] += time;
    for (const uint32_t id : targets) {
        auto entry = seen_.find(id);
        if (entry == seen_.end()) {
            const auto found = scope_.target(id);
            if (!found) continue;
            unwritten_.push_back(id);
            entry = seen_.emplace(id, Seen{*found, scope_.selection().empty() || !found->selected_by.empty()}).first;
        }
        Seen& seen = entry->second;
        seen.running += counted.running;
        seen.waiting += counted.waiting;
        if (!seen.target.stands_for_lines) hottest_ = std::max(hottest_, seen.running);
        seen.last_seen = std::max(seen.last_seen, counted.time);
        if (seen.in_phase.sightings++ == 0) seen_in_phase_.push_back(&seen);
        seen.in_phase.target = id;
        seen.in_phase.time += time;
        seen.in_zones += counted.zones != 0 ? time : 0;
    }
}

bool TargetTimes::is_inside_zones(uint32_t target) const {
    const auto seen = seen_.find(target);
    return seen != seen_.end() && 2 * seen->second.in_zones > seen->second.running + seen->second.waiting;
}

void TargetTimes::write_new_targets(recording::Writer& writer) {
    for (const uint32_t id : std::exchange(unwritten_, {})) writer.write(seen_.at(id).target.record);
}

void TargetTimes::count_elsewhere(uint32_t target, Nanos running, Nanos waiting, Nanos now) {
    count({now, running, waiting, 0}, {&target, 1});
    if (!seen_.contains(target)) return;
    seen_[target].elsewhere.time += running;
    seen_[target].elsewhere.waiting += waiting;
}

void TargetTimes::write_totals(recording::Writer& writer) {
    write_new_targets(writer);
    for (auto& [id, seen] : seen_) {
        if (std::exchange(seen.written, seen.running + seen.waiting) != seen.running + seen.waiting)
            writer.write(recording::TargetTime{
                {}, id, seen.running - seen.elsewhere.time, seen.waiting - seen.elsewhere.waiting});
    }
}

void TargetTimes::begin_phase() {
    for (Seen* seen : std::exchange(seen_in_phase_, {})) seen->in_phase = {};
}

std::vector<recording::Presence> TargetTimes::presence(uint32_t target) const {
    constexpr size_t most_kept = 128;

    std::vector<recording::Presence> found;
    for (const Seen* seen : seen_in_phase_) {
        if (seen->is_candidate) found.push_back(seen->in_phase);
    }
    std::ranges::sort(found, std::greater(),
                      [=](const recording::Presence& one) { return std::pair(one.target == target, one.time); });
    found.resize(std::min(found.size(), most_kept));
    return found;
}

}  // namespace fulcrum::collect
