#include "analysis/usage/usage_totals.h"

#include <fmt/format.h>

#include "analysis/events/call_replay.h"

namespace fulcrum::analysis {
namespace {

using recording::Metric;

// Gives each region the samples that fell inside it, on its own thread.
class RegionCounts final : public EventSink {
public:
    RegionCounts(const Symbols& symbols, EventCounts& counts) : symbols_(symbols), counts_(counts) {}

    void add(uint32_t tid, Nanos time, uint64_t count) {
        std::vector<Mark>& marks = by_tid_[tid];
        marks.emplace_back(time, count + (marks.empty() ? 0 : marks.back().second));
    }

    void enter(const Call& call, Nanos /*spent*/) override { ++depths_[{call.thread, call.function}]; }

    void leave(const Call& call, Nanos /*spent*/) override {
        if (--depths_[{call.thread, call.function}] != 0) return;
        const std::vector<Mark>& marks = by_tid_[symbols_.threads[call.thread].tid];
        const auto until = [&](Nanos time) {
            const auto after = std::ranges::upper_bound(marks, time, {}, &Mark::first);
            return after != marks.begin() ? std::prev(after)->second : 0;
        };
        if (const uint64_t count = until(call.ended) - until(call.began))
            counts_.by_region[symbols_.functions[call.function].name] += count;
    }

private:
    using Mark = std::pair<Nanos, uint64_t>;  // The count so far.

    const Symbols& symbols_;
    EventCounts& counts_;
    std::map<uint32_t, std::vector<Mark>> by_tid_;
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> depths_;
};

}  // namespace

void UsageTotals::add_regions(Source& source, recording::Id event, EventCounts& counts) {
    Symbols symbols;
    SymbolIndex index(symbols);
    RegionCounts regions(symbols, counts);
    CallReplay replay(source.catalog(), index, regions);
    index.begin_recording(source);
    source.read_samples(
        [&](recording::AnyRecord& record) {
            if (const auto* sample = std::get_if<recording::Sample>(&record))
                regions.add(source.catalog().threads[sample->thread].tid, sample->time, sample->weight);
        },
        event);
    source.read_trace([&](recording::AnyRecord& record) {
        if (const auto* block = std::get_if<recording::CallBlock>(&record); block != nullptr && block->of_regions)
            replay.add(*block);
    });
    replay.finish();
}

void UsageTotals::add_metrics(Source& source) {
    std::map<Metric, uint64_t> before;
    std::map<Metric, uint64_t> most;
    source.read_metrics([&](const recording::Metrics& reading) {
        for (const recording::DeviceReading& gauge : reading.devices) {
            const GaugeKind* kind = kind_of(gauge.gauge);
            if (kind == nullptr || !source.filter().has(reading.time)) continue;
            GaugeReadings& all = usage_.gauges[gauge.device][gauge.gauge];
            const double value = static_cast<double>(gauge.value) / kind->per_unit;
            all = {all.count + 1, all.sum + value, std::max(all.most, value)};
        }
        for (const auto [metric, value] : reading.values) {
            if (reading.time < source.filter().from && !is_level(metric)) before[metric] = value;
            if (!source.filter().has(reading.time) || kind_of(metric) == nullptr ||
                (is_of_machine(metric) && !source.placed().is_first_on_machine))
                continue;
            if (metric == Metric::frequency) ++frequency_readings_;
            most[metric] = metric == Metric::frequency ? most[metric] + value : std::max(most[metric], value);
        }
    });
    // No poll may have fallen on the peak.
    if (most.contains(Metric::peak_memory) && !source.filter().has_window())
        most[Metric::memory] = std::max(most[Metric::memory], most[Metric::peak_memory]);
    for (const auto& [metric, value] : most) {
        uint64_t& sum = usage_.metrics[metric];
        if (metric == Metric::memory) {
            sum = std::max(sum, memory_by_job_[source.placed().job] += value);
        } else {
            sum = metric == Metric::peak_memory ? std::max(sum, value) : sum + saturating_sub(value, before[metric]);
        }
    }
}

void UsageTotals::add(Source& source) {
    const auto is_wanted = [&](const auto& entry) { return source.filter().has_rank(entry.second.rank); };
    if (!source.catalog().ranks.empty() && std::ranges::none_of(source.catalog().ranks, is_wanted)) return;
    add_metrics(source);
    for (const auto& [id, event] : source.catalog().events) {
        if (!events_.contains(event.name)) {
            EventCounts& counts = usage_.events.emplace_back(EventCounts{event.name});
            events_.emplace(event.name, Counting{counts, TimeTotals(counts.sampled, true)});
        }
        Counting& counting = events_.at(event.name);
        counting.counts.count += event.count;
        counting.totals.add(source, id);
        if (source.catalog().trace) add_regions(source, id, counting.counts);
    }
}

void UsageTotals::finish() {
    if (frequency_readings_ != 0) usage_.metrics[Metric::frequency] /= frequency_readings_;
    for (const EventCounts& event : usage_.events) {
        if (profile_.filter.narrows() || event.sampled.processor_time >= event.count / 5 * 4) continue;
        profile_.warnings.push_back(fmt::format(
            "Samples account for {} of the {} {}. Threads had less than a period's worth each, or the samples came too "
            "fast to keep. Set another period, as in --events {}:period=N.",
            event.sampled.processor_time, event.count, event.name, event.name.substr(0, event.name.find(':'))));
    }
}

}  // namespace fulcrum::analysis
