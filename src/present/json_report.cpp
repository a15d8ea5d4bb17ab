#include "present/json_report.h"

#include <cmath>

#include "base/clock.h"
#include "present/trace_json.h"

namespace fulcrum::present {
namespace {

using analysis::Profile;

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
                   {"warnings", profile.warnings}};
    report.update(profile.trace ? trace_of(profile, *profile.trace) : samples_of(profile));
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
