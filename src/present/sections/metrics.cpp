// What the run's processes used, and the whole machine meanwhile.
#include <fmt/format.h>

#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::MetricKind;

struct Reading {
    std::string figure;
    std::string title;
};

std::string format_metric(uint64_t value, MetricKind::Unit unit) {
    switch (unit) {
        case MetricKind::bytes: return format_bytes(value);
        case MetricKind::nanoseconds: return format_time(value);
        case MetricKind::hertz: return fmt::format("{:.2f} GHz", static_cast<double>(value) / 1e9);
        case MetricKind::microjoules: return fmt::format("{:.1f} J", static_cast<double>(value) / 1e6);
        default: return format_count(value);
    }
}

double figure_of(recording::Gauge gauge, const analysis::GaugeReadings& all) {
    return analysis::kind_of(gauge)->is_peak ? all.most : all.sum / static_cast<double>(all.count);
}

void add_metrics_as_data(const analysis::Usage& usage, Report& report) {
    Record record("metrics");
    for (const auto& [metric, value] : usage.metrics) {
        const MetricKind& kind = *analysis::kind_of(metric);
        if (kind.unit == MetricKind::microjoules) {
            record.add(kind.key, Unit::real, static_cast<double>(value) / 1e6);
        } else {
            record.add(kind.key, kind.unit == MetricKind::nanoseconds ? Unit::time : Unit::count, value);
        }
    }
    if (!usage.metrics.empty()) report.add(record);

    Rows gpus(all_of(usage.gauges), "gpus");
    gpus.data("name", Unit::text, key_of_entry);
    for (auto gauge = recording::Gauge(); analysis::kind_of(gauge) != nullptr;
         gauge = recording::Gauge(static_cast<int>(gauge) + 1)) {
        gpus.data(analysis::kind_of(gauge)->key, Unit::real, [=](const auto& gpu) {
            return gpu.second.contains(gauge) ? Value(figure_of(gauge, gpu.second.at(gauge))) : Absent();
        });
    }
    if (gpus.size() != 0) report.add(gpus);
}

}  // namespace

void add_metrics(const analysis::Profile& profile, size_t /*top*/, Report& report) {
    const analysis::Usage& usage = profile.usage;
    add_metrics_as_data(usage, report);

    std::vector<Reading> of_run;
    std::vector<Reading> of_machine;
    for (const auto& [metric, value] : usage.metrics) {
        const MetricKind& kind = *analysis::kind_of(metric);
        const bool is_repeat = metric == recording::Metric::peak_memory && usage.metrics.begin()->second == value;
        if (value != 0 && !is_repeat)
            (is_of_machine(metric) ? of_machine : of_run).push_back({format_metric(value, kind.unit), kind.title});
    }
    for (const auto& [device, gauges] : usage.gauges) {
        for (const auto& [gauge, all] : gauges) {
            const analysis::GaugeKind& kind = *analysis::kind_of(gauge);
            of_machine.push_back({fmt::format("{:.0f} {}", figure_of(gauge, all), kind.curve),
                                  fmt::format("{} of {}", kind.is_peak ? "peak" : "mean", device)});
        }
    }
    const auto add = [&](const std::vector<Reading>& readings, const char* title) {
        report.add(Rows(readings)
                       .shown("", Unit::figure, &Reading::figure)
                       .shown("", Unit::text, &Reading::title)
                       .show(title));
    };
    add(of_run, "Used by the run's processes");
    add(of_machine, "Used by the whole machine meanwhile");
}

}  // namespace fulcrum::present
