#include "analysis/totals/trace_totals.h"

namespace fulcrum::analysis {

Events TraceTotals::begin_recording(const Recording& recording) {
    recording_ = &recording;
    trace_.dropped_before = std::max(trace_.dropped_before, recording.catalog().trimmed_before);
    for (auto& [name, space] : trace_.kokkos_spaces) space.in_use = 0;
    return {Event::threads, Event::notes, Event::teams, Event::kokkos};
}

void TraceTotals::thread_change(const ThreadChange& change) {
    Life& life = trace_.lives[threads_.row_of(change.thread)];
    const std::optional<size_t> by = change.by ? std::optional(threads_.row_of(*change.by)) : std::nullopt;
    if (change.kind == ThreadChange::Kind::ended) life.ended = std::max(life.ended.value_or(0), change.time);
    if (change.kind == ThreadChange::Kind::joined) life.joiner = by;
    if (change.kind != ThreadChange::Kind::began) return;
    life.program = change.program;
    if (life.began) return;
    life.birth = change.birth;
    life.parent_pid = change.parent_pid;
    life.began = change.time;
    life.creator = by;
}

void TraceTotals::note(const Note& note) {
    const std::string name(note.name);
    if (!note.value) {
        Marks& marks = trace_.marks.try_emplace(name, Marks{0, note.time}).first->second;
        ++marks.count;
        marks.last = note.time;
        return;
    }
    const double value = *note.value;
    Counter& counter = trace_.counters.try_emplace(name, Counter{0, value, value}).first->second;
    counter = {counter.count + 1, std::min(counter.least, value), std::max(counter.most, value), counter.sum + value,
               value};
}

void TraceTotals::team(const recording::Team& team) {
    Parallel& region = trace_.parallel[recording_->catalog().callables[team.region].name];
    const Nanos mean = team.work / std::max(team.threads, 1U);
    region.runs.add(team.duration);
    region.threads = std::max(region.threads, team.threads);
    region.work += team.work;
    region.most_work += team.most_work;
    region.mean_work += mean;
    region.excess_by_thread[team.busiest] += saturating_sub(team.most_work, mean);
}

void TraceTotals::kokkos(const recording::KokkosUse& use) {
    using wire::KokkosKind;
    const Catalog& catalog = recording_->catalog();
    const std::string& space_name = catalog.names[use.space].text;
    const bool is_wanted = recording_->has_thread(use.thread) && recording_->filter().has(use.end);
    if (use.kind == KokkosKind::allocation || use.kind == KokkosKind::release) {
        KokkosSpace& space = trace_.kokkos_spaces[space_name];
        space.in_use =
            use.kind == KokkosKind::allocation ? space.in_use + use.bytes : saturating_sub(space.in_use, use.bytes);
        if (is_wanted) space.peak = std::max(space.peak, space.in_use);
    }
    if (!is_wanted || use.kind == KokkosKind::release) return;
    KokkosUse& row = trace_.kokkos[{use.kind, catalog.names[use.label].text, space_name}];
    row.uses.add(use.duration);
    row.bytes += use.bytes;
}

void TraceTotals::finish(Profile& profile) {
    if (profile.mode != "trace") return;
    trace_.sites = symbols_.sites;
    profile.trace = std::move(trace_);
}

}  // namespace fulcrum::analysis
