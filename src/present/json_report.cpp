#include "present/json_report.h"

#include <nlohmann/json.hpp>

#include <cmath>

#include "base/clock.h"

namespace fulcrum::present {
namespace {

using analysis::Profile;
using Json = nlohmann::ordered_json;

constexpr auto by_cost = [](const auto& row) { return std::tuple(row.times.self, row.times.total, row.times.wait); };

Json with_times(Json row, const analysis::Times& times) {
    row["self_seconds"] = to_seconds(times.self);
    row["total_seconds"] = to_seconds(times.total);
    row["wait_seconds"] = to_seconds(times.wait);
    return row;
}

Json functions_of(const Profile& profile) {
    Json rows = Json::array();
    for (const size_t index : analysis::ranked(profile.functions, by_cost)) {
        const analysis::Function& function = profile.functions[index];
        Json row = with_times(
            {{"name", function.name}, {"module", function.module}, {"file", function.file}, {"line", function.line}},
            function.times);
        Json& callers = row["callers"] = Json::array();
        for (const auto& [caller, times] : function.callers) {
            callers.push_back({{"name", profile.functions[caller].name},
                               {"total_seconds", to_seconds(times.total)},
                               {"wait_seconds", to_seconds(times.wait)}});
        }
        rows.push_back(std::move(row));
    }
    return rows;
}

Json lines_of(const Profile& profile) {
    Json rows = Json::array();
    for (const size_t index : analysis::ranked(profile.lines, by_cost)) {
        const analysis::Line& line = profile.lines[index];
        rows.push_back(with_times({{"file", line.file},
                                   {"line", line.line},
                                   {"function", profile.functions[line.function].name},
                                   {"source", line.source},
                                   {"own_seconds", to_seconds(line.own)}},
                                  line.times));
    }
    return rows;
}

Json threads_of(const Profile& profile) {
    Json rows = Json::array();
    for (const size_t index : analysis::ranked(profile.threads, by_cost)) {
        const analysis::Thread& thread = profile.threads[index];
        rows.push_back(
            with_times({{"pid", thread.pid}, {"tid", thread.tid}, {"name", thread.name}, {"process", thread.process}},
                       thread.times));
    }
    return rows;
}

// A flat list, because many JSON readers refuse nesting as deep as a stack.
Json call_tree_of(const Profile& profile) {
    constexpr Nanos smallest_share = 10'000;
    Json rows = Json::array();
    std::vector<std::pair<size_t, Json>> pending = {{0, nullptr}};
    while (!pending.empty()) {
        const auto [node, row_index] = std::move(pending.back());
        pending.pop_back();
        for (const auto& [function, child] : profile.call_tree[node].children) {
            const analysis::Times& times = profile.call_tree[child].times;
            if (times.total <= profile.processor_time / smallest_share &&
                times.wait <= profile.wait_time / smallest_share)
                continue;
            pending.emplace_back(child, rows.size());
            rows.push_back(with_times({{"name", profile.functions[function].name}, {"parent", row_index}}, times));
        }
    }
    return rows;
}

Json causal_of(const Profile& profile) {
    const auto rounded = [](double points) { return std::round(points * 100) / 100; };
    Json rows = Json::array();
    for (const analysis::Opportunity& found : profile.causal) {
        Json curve = Json::array();
        for (const analysis::CurvePoint& point : found.curve) {
            curve.push_back({{"speedup", point.speedup},
                             {"gain", rounded(point.gain)},
                             {"low", rounded(point.low)},
                             {"high", rounded(point.high)},
                             {"experiments", point.experiments}});
        }
        rows.push_back({{"progress_point", found.progress_point},
                        {"kind", found.end_to_end ? "end_to_end" : "throughput"},
                        {"by", found.is_function ? "function" : "line"},
                        {"function", found.function},
                        {"file", found.file},
                        {"line", found.line},
                        {"processor_seconds", to_seconds(found.processor_time)},
                        {"curve", std::move(curve)}});
    }
    return rows;
}

}  // namespace

std::string json_report(const Profile& profile) {
    Json report = {{"mode", profile.mode},
                   {"command", profile.command},
                   {"exit", profile.exit_status ? Json(*profile.exit_status) : Json()},
                   {"seconds", to_seconds(profile.duration)},
                   {"complete", profile.complete},
                   {"lost_events", profile.lost_events},
                   {"warnings", profile.warnings},
                   {"samples", profile.samples}};
    report["functions"] = functions_of(profile);
    report["lines"] = lines_of(profile);
    report["threads"] = threads_of(profile);
    report["call_tree"] = call_tree_of(profile);
    if (profile.mode == "causal") {
        Json& points = report["progress_points"] = Json::array();
        for (const analysis::ProgressPoint& point : profile.progress_points)
            points.push_back({{"name", point.name}, {"visits", point.visits}});
        report["causal"] = causal_of(profile);
    }
    // Names come from the program, and need not be UTF-8.
    return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace fulcrum::present
