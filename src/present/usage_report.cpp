#include "present/usage_report.h"

#include <fmt/format.h>

#include "base/short_name.h"
#include "base/text.h"
#include "present/format.h"

namespace fulcrum::present {
namespace {

using analysis::EventCounts;
using analysis::MetricKind;

constexpr auto by_count = [](const auto& row) { return std::pair(row.times.self, row.times.total); };
constexpr auto by_own_count = [](const analysis::Line& line) { return std::max(line.own, line.times.self); };

double in_usual_units(uint64_t value, MetricKind::Unit unit) {
    return static_cast<double>(value) / (unit == MetricKind::nanoseconds   ? 1e9
                                         : unit == MetricKind::microjoules ? 1e6
                                                                           : 1);
}

double figure_of(recording::Gauge gauge, const analysis::GaugeReadings& all) {
    return analysis::kind_of(gauge)->is_peak ? all.most : all.sum / static_cast<double>(all.count);
}

std::string format_metric(uint64_t value, MetricKind::Unit unit) {
    switch (unit) {
        case MetricKind::bytes: return format_bytes(value);
        case MetricKind::nanoseconds: return format_time(value);
        case MetricKind::hertz: return fmt::format("{:.2f} GHz", static_cast<double>(value) / 1e9);
        case MetricKind::microjoules: return fmt::format("{:.1f} J", in_usual_units(value, unit));
        default: return format_count(value);
    }
}

void write_event(Page& page, const EventCounts& event, size_t top) {
    const analysis::Breakdown& sampled = event.sampled;
    const auto share = [&](uint64_t count) { return format_share(count, sampled.processor_time); };
    page.heading(fmt::format("{}: {} in the whole run", event.name, format_count(event.count)));
    std::vector<Row> rows;
    for (const size_t index : analysis::top_ranked(sampled.functions, by_count, top)) {
        const analysis::Function& function = sampled.functions[index];
        rows.push_back({share(function.times.self), format_count(function.times.self), share(function.times.total),
                        short_name(function.name), home_of(function)});
    }
    if (!rows.empty())
        page.table({{"self", true}, {"count", true}, {"total", true}, {"function"}, {"where"}},
                   std::exchange(rows, {}));
    for (const size_t index : analysis::top_ranked(
             sampled.lines, [](const auto& line) { return line.own; }, (top + 1) / 2)) {
        const analysis::Line& line = sampled.lines[index];
        rows.push_back({share(line.own), format_count(line.own), format_place(line.file, line.line),
                        std::string(stripped(line.source))});
    }
    if (!rows.empty()) page.table({{"own", true}, {"count", true}, {"line"}, {"source"}}, std::exchange(rows, {}));
    const std::vector<std::pair<std::string, uint64_t>> regions(event.by_region.begin(), event.by_region.end());
    for (const size_t index : analysis::top_ranked(
             regions, [](const auto& region) { return region.second; }, top))
        rows.push_back({share(regions[index].second), format_count(regions[index].second), regions[index].first});
    if (!rows.empty()) page.table({{"total", true}, {"count", true}, {"region"}}, rows);
}

Json event_of(const EventCounts& event) {
    const analysis::Breakdown& sampled = event.sampled;
    Json row = {{"name", event.name},         {"count", event.count},   {"sampled", sampled.processor_time},
                {"functions", Json::array()}, {"lines", Json::array()}, {"regions", Json::array()}};
    for (const size_t index : analysis::ranked(sampled.functions, by_count)) {
        const analysis::Function& function = sampled.functions[index];
        row["functions"].push_back({{"name", function.name},
                                    {"module", function.module},
                                    {"file", function.file},
                                    {"line", function.line},
                                    {"self", function.times.self},
                                    {"total", function.times.total}});
    }
    for (const size_t index : analysis::ranked(sampled.lines, by_own_count)) {
        const analysis::Line& line = sampled.lines[index];
        row["lines"].push_back({{"file", line.file},
                                {"line", line.line},
                                {"self", line.times.self},
                                {"own", line.own},
                                {"total", line.times.total}});
    }
    for (const auto& [name, count] : event.by_region) row["regions"].push_back({{"name", name}, {"total", count}});
    return row;
}

}  // namespace

void write_events(Page& page, const analysis::Usage& usage, size_t top) {
    for (const EventCounts& event : usage.events) write_event(page, event, (top + 1) / 2);
}

void write_metrics(Page& page, const analysis::Usage& usage) {
    std::array<std::vector<Row>, 2> rows;
    for (const auto& [metric, value] : usage.metrics) {
        const MetricKind& kind = *analysis::kind_of(metric);
        const bool is_repeat = metric == recording::Metric::peak_memory && usage.metrics.begin()->second == value;
        if (value != 0 && !is_repeat)
            rows[is_of_machine(metric) ? 1 : 0].push_back({format_metric(value, kind.unit), kind.title});
    }
    for (const auto& [device, gauges] : usage.gauges) {
        for (const auto& [gauge, all] : gauges) {
            const analysis::GaugeKind& kind = *analysis::kind_of(gauge);
            rows[1].push_back({fmt::format("{:.0f} {}", figure_of(gauge, all), kind.curve),
                               fmt::format("{} of {}", kind.is_peak ? "peak" : "mean", device)});
        }
    }
    for (size_t i = 0; i < rows.size(); ++i) {
        if (rows[i].empty()) continue;
        page.heading(i == 0 ? "Used by the run's processes" : "Used by the whole machine meanwhile");
        page.table({{"", true}, {""}}, rows[i]);
    }
}

Json usage_of(const analysis::Usage& usage) {
    Json report = Json::object();
    for (const auto& [metric, value] : usage.metrics) {
        const MetricKind& kind = *analysis::kind_of(metric);
        const bool is_whole = kind.unit != MetricKind::nanoseconds && kind.unit != MetricKind::microjoules;
        report["metrics"][kind.key] = is_whole ? Json(value) : Json(in_usual_units(value, kind.unit));
    }
    for (const auto& [device, gauges] : usage.gauges) {
        Json& row = report["gpus"].emplace_back(Json{{"name", device}});
        for (const auto& [gauge, all] : gauges) row[analysis::kind_of(gauge)->key] = figure_of(gauge, all);
    }
    for (const EventCounts& event : usage.events) report["events"].push_back(event_of(event));
    return report;
}

}  // namespace fulcrum::present
