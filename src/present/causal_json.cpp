#include "present/causal_json.h"

#include <cmath>

#include "base/clock.h"

namespace fulcrum::present {
namespace {

using analysis::Opportunity;

double rounded(double points) { return std::round(points * 100) / 100; }
Json seconds_or_null(double nanoseconds) { return nanoseconds != 0 ? Json(nanoseconds / second) : Json(); }

Json cost_of(const estimate::Cost& cost) {
    if (!cost.margin) return {};
    return {{"percent", rounded(100 * cost.mean)}, {"margin", rounded(100 * *cost.margin)}, {"pairs", cost.pairs}};
}

const char* by_of(const Opportunity& found) {
    if (found.kind == recording::TargetKind::code) return found.is_function ? "function" : "line";
    if (found.kind == recording::TargetKind::kernel) return "kernel";
    return found.kind == recording::TargetKind::region ? "region" : "module";
}

Json curve_of(const Opportunity& found) {
    Json curve = Json::array();
    for (const estimate::CurvePoint& point : found.curve.points) {
        Json& row = curve.emplace_back(Json{{"speedup", point.speedup},
                                            {"gain", rounded(point.gain)},
                                            {"low", rounded(point.low)},
                                            {"high", rounded(point.high)},
                                            {"experiments", point.experiments}});
        for (const estimate::Percentile& one : point.percentiles) {
            row["percentiles"].push_back({{"percent", one.percent},
                                          {"seconds", to_seconds(one.baseline)},
                                          {"predicted_seconds", to_seconds(one.predicted)}});
        }
    }
    return curve;
}

Json row_of(const Opportunity& found, Nanos processor_time) {
    return {{"progress_point", found.progress_point},
            {"kind", key_of(found.goal)},
            {"by", by_of(found)},
            {"function", found.function},
            {"file", found.file},
            {"line", found.line},
            {"inclusive", found.inclusive},
            {"processor_seconds", to_seconds(found.processor_time)},
            {"processor_share",
             rounded(100 * to_seconds(found.processor_time) / to_seconds(std::max<Nanos>(processor_time, 1)))},
            {"outside_wait_seconds", to_seconds(found.outside_waits)},
            {"share_of_run", rounded(100 * found.curve.share_of_run)},
            {"timed_by", found.curve.timed_by_probes ? "probes" : "ticks"},
            {"verdict", key_of(found.curve.verdict)},
            {"seconds_to_settle", found.time_to_settle ? Json(to_seconds(*found.time_to_settle)) : Json()},
            {"flattens_at", found.curve.flattens_at ? Json(*found.curve.flattens_at) : Json()},
            {"curve", curve_of(found)}};
}

}  // namespace

const char* key_of(analysis::Goal goal) {
    constexpr std::array goals = {"throughput", "latency", "end_to_end"};
    return goals[static_cast<size_t>(goal)];
}

const char* key_of(estimate::Verdict verdict) {
    constexpr std::array verdicts = {"gain", "contention", "no_gain", "not_enough_data", "paced"};
    return verdicts[static_cast<size_t>(verdict)];
}

Json experiments_of(const analysis::Profile& profile) {
    Json all = {{"progress_points", Json::array()}, {"suggested_points", Json::array()}, {"causal", Json::array()}};
    for (const analysis::ProgressPoint& point : profile.progress_points) {
        Json percentiles = Json::array();
        for (const estimate::Percentile& one : point.percentiles)
            percentiles.push_back({{"percent", one.percent}, {"seconds", to_seconds(one.baseline)}});
        all["progress_points"].push_back({{"name", point.name},
                                          {"visits", point.visits},
                                          {"begins", point.begins},
                                          {"interval_seconds", seconds_or_null(point.interval)},
                                          {"latency_seconds", seconds_or_null(point.latency)},
                                          {"percentiles", std::move(percentiles)},
                                          {"paced", point.is_paced},
                                          {"profiler_cost", cost_of(point.cost)},
                                          {"profiler_latency_cost", cost_of(point.latency_cost)}});
    }
    for (const analysis::Suggestion& one : profile.suggestions)
        all["suggested_points"].push_back(
            {{"function", one.function}, {"calls_per_second", rounded(one.calls_per_second)}});
    for (const Opportunity& found : profile.causal)
        all["causal"].push_back(row_of(found, profile.unfiltered_processor_time));
    return all;
}

}  // namespace fulcrum::present
