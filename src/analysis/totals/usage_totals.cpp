#include "analysis/totals/usage_totals.h"

#include <fmt/format.h>

namespace fulcrum::analysis {

using recording::Metric;

Events UsageTotals::begin_recording(const Recording& recording) {
    recording_ = &recording;
    const Catalog& catalog = recording.catalog();
    const auto is_wanted = [&](const auto& entry) { return recording.filter().has_rank(entry.second.rank); };
    if (!catalog.ranks.empty() && std::ranges::none_of(catalog.ranks, is_wanted)) return {};
    if (catalog.events.empty()) return {Event::metrics};
    for (const auto& [id, event] : catalog.events) {
        auto known = std::ranges::find(events_, event.name, [](const Counting& one) { return one.counts.name; });
        if (known == events_.end()) known = events_.insert(known, {{event.name}, SampleTotals(symbols_, true)});
        known->counts.count += event.count;
        events_by_id_[id] = &*known;
    }
    return {Event::metrics, Event::event_samples, Event::region_entries, Event::regions};
}

void UsageTotals::metrics(const recording::Metrics& reading) {
    const Filter& filter = recording_->filter();
    for (const recording::DeviceReading& gauge : reading.devices) {
        const GaugeKind* kind = kind_of(gauge.gauge);
        if (kind == nullptr || !filter.has(reading.time)) continue;
        GaugeReadings& all = usage_.gauges[gauge.device][gauge.gauge];
        const double value = static_cast<double>(gauge.value) / kind->per_unit;
        all = {all.count + 1, all.sum + value, std::max(all.most, value)};
    }
    for (const auto [metric, value] : reading.values) {
        if (reading.time < filter.from && !is_level(metric)) before_window_[metric] = value;
        if (!filter.has(reading.time) || kind_of(metric) == nullptr) continue;
        if (is_of_machine(metric) && !recording_->placed().is_first_on_machine) continue;
        if (metric == Metric::frequency) ++frequency_readings_;
        most_[metric] = metric == Metric::frequency ? most_[metric] + value : std::max(most_[metric], value);
    }
}

void UsageTotals::event_sample(const Sample& sample, recording::Id event) {
    const auto found = events_by_id_.find(event);
    if (found == events_by_id_.end()) return;
    found->second->totals.sample(sample);
    if (!recording_->catalog().trace) return;
    std::vector<CountSoFar>& counts = found->second->by_thread[sample.thread];
    counts.emplace_back(sample.time, sample.weight + (counts.empty() ? 0 : counts.back().second));
}

// A region gets the samples that fell inside it, on its own thread.
void UsageTotals::leave(const Call& region) {
    if (--depths_[{region.thread, region.function}] != 0) return;
    for (Counting& event : events_) {
        const std::vector<CountSoFar>& counts = event.by_thread[region.thread];
        const auto until = [&](Nanos time) {
            const auto after = std::ranges::upper_bound(counts, time, {}, &CountSoFar::first);
            return after != counts.begin() ? std::prev(after)->second : 0;
        };
        if (const uint64_t count = until(region.ended) - until(region.began))
            event.counts.by_region[symbols_.functions[region.function].name] += count;
    }
}

void UsageTotals::forget_stacks() {
    for (Counting& event : events_) event.totals.forget_stacks();
}

void UsageTotals::end_recording(const Recording& recording) {
    // No poll may have fallen on the peak.
    if (most_.contains(Metric::peak_memory) && !recording.filter().has_window())
        most_[Metric::memory] = std::max(most_[Metric::memory], most_[Metric::peak_memory]);
    for (const auto& [metric, value] : std::exchange(most_, {})) {
        uint64_t& sum = usage_.metrics[metric];
        if (metric == Metric::memory) {
            sum = std::max(sum, memory_by_job_[recording.placed().job] += value);
        } else if (metric == Metric::peak_memory) {
            sum = std::max(sum, value);
        } else {
            sum += saturating_sub(value, before_window_[metric]);
        }
    }
    before_window_.clear();
    events_by_id_.clear();
    for (Counting& event : events_) {
        event.totals.end_recording(recording);
        event.by_thread.clear();
    }
}

void UsageTotals::finish(Profile& profile) {
    if (frequency_readings_ != 0) usage_.metrics[Metric::frequency] /= frequency_readings_;
    for (Counting& counting : events_) {
        EventCounts& event = usage_.events.emplace_back(std::move(counting.counts));
        event.sampled = counting.totals.breakdown();
        if (profile.filter.narrows() || event.sampled.processor_time >= event.count / 5 * 4) continue;
        profile.warnings.push_back(fmt::format(
            "Samples account for {} of the {} {}. Threads had less than a period's worth each, or the samples came too "
            "fast to keep. Set another period, as in --events {}:period=N.",
            event.sampled.processor_time, event.count, event.name, event.name.substr(0, event.name.find(':'))));
    }
    profile.usage = std::move(usage_);
}

}  // namespace fulcrum::analysis
