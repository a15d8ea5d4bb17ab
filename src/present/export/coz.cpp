// Coz's plotter divides each experiment's duration by its visits and compares that with a baseline's. It knows nothing
// of pairs, phases or pacing, so the rows here are made from the gains, and it draws the curves that the report does.
#include "present/export/coz.h"

#include <fmt/core.h>

#include <cmath>

#include "analysis/coz/coz_file.h"
#include "base/failure.h"
#include "present/export/export.h"
#include "present/formats/json.h"
#include "present/formats/text_writer.h"

namespace fulcrum::present {
namespace {

void write_coz_record(Json record, bool as_json, Output& output) {
    if (as_json) return output.write(dump(record) + "\n");
    output.write(record["type"].get<std::string>());
    record.erase("type");
    for (const auto& [key, value] : record.items()) {
        const std::string text = value.is_string()         ? value.get<std::string>()
                                 : value.is_number_float() ? fmt::format("{:.2f}", value.get<double>())
                                                           : value.dump();
        output.write(fmt::format("\t{}={}", key == "selected_samples" ? "selected-samples" : key, text));
    }
    output.write("\n");
}

std::string coz_name_of(const analysis::Opportunity& found) {
    const bool is_line = found.kind == recording::TargetKind::code && !found.is_function;
    return printable(is_line ? fmt::format("{}:{}", found.file, found.line) : found.function);
}

}  // namespace

std::vector<CozExperiment> coz_experiments(const analysis::Profile& profile) {
    std::vector<CozExperiment> all;
    for (const analysis::Opportunity& found : profile.causal) {
        const bool is_latency = found.goal == analysis::Goal::latency;
        const auto point =
            std::ranges::find(profile.progress_points, found.progress_point, &analysis::ProgressPoint::name);
        const double whole = CozExperiment::visits * (is_latency ? point->latency : point->interval);
        const std::string name = printable(found.progress_point).append(is_latency ? analysis::coz_latency_suffix : "");
        // Two rows that lie a standard error to either side carry the uncertainty to readers that work it out.
        const auto add = [&](unsigned speedup, double gain, double margin) {
            const double left = std::max(0.0, 1 - gain / 100);
            const double error = std::min(margin / 200, left);
            for (const double share : {left - error, left + error})
                all.push_back(
                    {&found, coz_name_of(found), name, speedup, static_cast<Nanos>(std::min(whole * share, 1e18))});
        };
        add(0, 0, 0);
        for (const estimate::CurvePoint& measured : found.curve.points) {
            if (measured.speedup != 0) add(measured.speedup, measured.gain, measured.margin());
        }
    }
    return all;
}

void write_coz(const analysis::Profile& profile, bool as_json, Output& output) {
    const auto write = [&](Json record) { write_coz_record(std::move(record), as_json, output); };
    write({{"type", "startup"}, {"time", profile.began}});
    std::map<std::string, Nanos> times;
    for (const CozExperiment& one : coz_experiments(profile)) {
        write({{"type", "experiment"},
               {"selected", one.selected},
               {"speedup", one.speedup / 100.0},
               {"duration", one.duration},
               {"selected_samples", 0}});
        write({{"type", "throughput-point"}, {"name", one.point}, {"delta", CozExperiment::visits}});
        times[one.selected] = one.found->processor_time;
    }
    write({{"type", "runtime"}, {"time", profile.duration}});
    for (const auto& [location, time] : times)
        write({{"type", "samples"}, {"location", location}, {"count", time / millisecond}});
}

analysis::Profile export_coz(const Export& job) {
    analysis::Profile profile = analysis::analyse(job.request);
    if (profile.causal.empty())
        throw Failure(
            "the coz format holds only experiments, and this recording has none. Record with `fulcrum causal`, and see "
            "what `fulcrum report` warns of.");
    write_coz(profile, false, job.output);
    return profile;
}

}  // namespace fulcrum::present
