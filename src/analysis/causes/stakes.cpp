#include "analysis/causes/stakes.h"

namespace fulcrum::analysis {

void Cost::add(const Cost& other) {
    running += other.running;
    blocked += other.blocked;
    samples += other.samples;
    for (const auto& [slice, time] : other.running_by_slice) running_by_slice[slice] += time;
    for (const auto& [slice, time] : other.blocked_by_slice) blocked_by_slice[slice] += time;
    for (const auto& [thread, time] : other.running_by_thread) running_by_thread[thread] += time;
    for (const auto& [place, time] : other.by_place) by_place[place] += time;
}

void Stakes::begin_recording(const Recording& recording) {
    // A slice needs a dozen samples of each thread.
    constexpr Nanos shortest = 50 * millisecond;
    constexpr Nanos most_slices = 200;
    job_ = recording.placed().job;
    const Catalog& catalog = recording.catalog();
    const Nanos length =
        std::max({shortest, std::min(catalog.start.period, second) * 12, catalog.checkpoint.recorded / most_slices});
    jobs_.try_emplace(job_, Job{length});
}

template <class Add>
void Stakes::spread(const Sample& sample, Add add) const {
    constexpr uint64_t most_slices = 1000;
    const Nanos length = jobs_.at(job_).slice_length;
    const Nanos end = std::max<Nanos>(sample.time, 1);
    const Nanos span = std::min({std::max<Nanos>({sample.spread, sample.weight, 1}), end, most_slices * length});
    for (Nanos from = end - span; from < end;) {
        const Nanos part = std::min(length - from % length, end - from);
        add(job_ << slice_bits | from / length % (uint64_t{1} << slice_bits),
            static_cast<double>(sample.weight) * static_cast<double>(part) / static_cast<double>(span));
        from += part;
    }
}

void Stakes::take(const Sample& sample, const Symbols::Thread& thread, bool spins) {
    const bool is_ready = sample.activity == recording::Activity::ready;
    Job& job = jobs_.at(job_);
    job.last = std::max(job.last, sample.time);
    spread(sample, [&](uint64_t slice, double time) {
        Totals& totals = slices_[slice];
        totals.running += sample.is_running() ? time : 0;
        totals.spinning += sample.is_running() && spins ? time : 0;
        totals.ready += is_ready ? time : 0;
    });
    if (!sample.is_running()) return;
    running_ += sample.weight;
    by_tid_[thread.tid] += sample.weight;
    if (!spins) useful_[sample.thread] += sample.weight;
}

// A launcher may be allowed more processors than the program that it binds, but it hardly runs.
void Stakes::end_recording(const Recording& recording) {
    const Catalog& catalog = recording.catalog();
    Job& job = jobs_.at(job_);
    std::map<uint32_t, const std::vector<uint32_t>*> affinities;  // By tid.
    for (const auto& [thread, affinity] : catalog.affinities.all())
        affinities[catalog.threads[thread].tid] = &affinity.processors;
    std::map<const std::vector<uint32_t>*, Nanos> by_set;
    for (const auto& [tid, time] : std::exchange(by_tid_, {}))
        by_set[affinities.contains(tid) ? affinities[tid] : &catalog.machine->given] += time;
    for (const auto& [set, time] : by_set) {
        for (const uint32_t processor : *set) job.allowed[catalog.start.host][processor] += time;
    }
    job.possible_by_host[catalog.start.host] = catalog.machine->processors.size();
    size_t allowed = 0;
    size_t possible = 0;
    for (const auto& [host, by_processor] : job.allowed) {
        const Nanos least = largest_in(by_processor).second / 10;
        allowed += std::ranges::count_if(by_processor, [&](const auto& entry) { return entry.second >= least; });
        possible += job.possible_by_host[host];
    }
    job.processors = static_cast<double>(std::max<size_t>(allowed, 1));
    job.possible = std::max(static_cast<double>(possible), job.processors);
}

void Stakes::add(Series& series, const Sample& sample) const {
    spread(sample, [&](uint64_t slice, double time) { series[slice] += time; });
}

void Stakes::charge(Cost& cost, const Sample& sample, uint32_t place) const {
    if (sample.activity == recording::Activity::ready) return;
    (sample.is_running() ? cost.running : cost.blocked) += sample.weight;
    ++cost.samples;
    add(sample.is_running() ? cost.running_by_slice : cost.blocked_by_slice, sample);
    if (sample.is_running()) cost.running_by_thread[sample.thread] += sample.weight;
    if (place != 0) cost.by_place[place] += sample.weight;
}

// For how much of the slice any thread wanted a processor.
static double active_part(const Stakes::Slice& slice) { return std::min(slice.length, slice.running + slice.ready); }

Nanos Stakes::of_running(const Cost& cost) const {
    const Nanos shared = sum([&](uint64_t number, const Slice& slice) {
        const double time = value_at(cost.running_by_slice, number);
        return time * std::min(1.0, active_part(slice) / std::max(slice.useful, 1.0));
    });
    // Slices blur short serial sections, in which the busiest thread's time is all the run's.
    Nanos most_before = 0;
    Nanos most_after = 0;
    for (const auto& [thread, time] : useful_) {
        const auto own = cost.running_by_thread.find(thread);
        most_before = std::max(most_before, time);
        most_after = std::max(most_after, saturating_sub(time, own != cost.running_by_thread.end() ? own->second : 0));
    }
    return std::max(shared, most_before - most_after);
}

Nanos Stakes::of_turns(const Cost& cost) const {
    return sum([&](uint64_t number, const Slice& slice) {
        const double blocked = value_at(cost.blocked_by_slice, number);
        const double running = std::max(slice.running, slice.length);
        // The waiters can only use the processors that are free.
        const double by_waiters =
            std::min(blocked / (blocked + running), 1 - slice.running / (slice.processors * slice.length));
        const double by_work = value_at(cost.running_by_slice, number) / running;
        return slice.length * (1 - (1 - std::max(by_waiters, 0.0)) * (1 - by_work));
    });
}

Nanos Stakes::of_stalls(const Cost& cost) const {
    return of_running(cost) + sum([&](uint64_t number, const Slice& slice) {
               return std::min(value_at(cost.blocked_by_slice, number), slice.length - slice.useful);
           });
}

Nanos Stakes::busy() const {
    return sum([](uint64_t /*number*/, const Slice& slice) { return active_part(slice); });
}

Nanos Stakes::span() const {
    return sum([](uint64_t /*number*/, const Slice& slice) { return slice.length; });
}

Nanos Stakes::spare() const {
    return sum([](uint64_t /*number*/, const Slice& slice) { return slice.length - slice.useful / slice.processors; });
}

Nanos Stakes::slack() const { return std::min(spare(), saturating_sub(span(), largest_in(useful_).second)); }

bool Stakes::was_crowded() const {
    const Nanos crowded =
        sum([](uint64_t /*number*/, const Slice& slice) { return slice.is_crowded() ? slice.length : 0; });
    return crowded > busy() / 3;
}

}  // namespace fulcrum::analysis
