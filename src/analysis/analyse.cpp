#include "analysis/analyse.h"

#include "analysis/causal_curves.h"
#include "analysis/gaps.h"
#include "analysis/trace/trace_gaps.h"
#include "analysis/trace/trace_totals.h"
#include "base/failure.h"

namespace fulcrum::analysis {
namespace {

void add_warnings(Profile& profile, const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
        if (std::ranges::find(profile.warnings, warning) == profile.warnings.end()) profile.warnings.push_back(warning);
    }
}

void add_run(Profile& profile, const recording::Reader& reader, const Catalog& catalog) {
    if (profile.mode.empty()) {
        profile.mode = catalog.start.mode;
        profile.command = catalog.start.command;
    }
    // Of several statuses, a failure is the one worth knowing.
    if (catalog.end && catalog.end->has_exit_status && profile.exit_status.value_or(0) == 0) {
        profile.exit_status = static_cast<int>(catalog.end->exit_status);
        profile.signal = static_cast<int>(catalog.end->signal);
    }
    profile.duration += catalog.checkpoint.recorded;
    profile.lost_events += catalog.checkpoint.lost_events;
    profile.complete = profile.complete && catalog.end && !reader.damaged();
    for (const auto& [id, point] : catalog.points.all()) {
        auto known = std::ranges::find(profile.progress_points, point.name, &ProgressPoint::name);
        if (known == profile.progress_points.end()) known = profile.progress_points.insert(known, {point.name, 0});
        known->visits += point.visits;
    }
}

void add_time_with_callees(Profile& profile) {
    for (Opportunity& found : profile.causal) {
        const auto same_place = [&](const auto& row) { return row.line == found.line && row.file == found.file; };
        for (const Function& function : profile.functions) {
            if (found.is_function && same_place(function) && function.name == found.function)
                found.with_callees += function.times.total;
        }
        for (const Line& line : profile.lines) {
            if (!found.is_function && same_place(line)) found.with_callees += line.times.total;
        }
    }
}

// Line numbers and timings of one build say nothing about another's.
void check_same_build(const Catalog& catalog, const std::string& path,
                      std::map<std::string, std::pair<std::string, std::string>>& builds) {
    for (const auto& [id, target] : catalog.targets.all()) {
        const recording::Module& module = catalog.modules[catalog.functions[target.place.function].module];
        const auto& [build_id, first_path] = builds.try_emplace(module.path, module.build_id, path).first->second;
        if (build_id != module.build_id && first_path != path) {
            throw Failure(
                "{} and {} are of different builds of {}, so their experiments cannot be added. Report them one at a "
                "time.",
                first_path, path, module.path);
        }
    }
}

}  // namespace

Profile analyse(const Request& request) {
    Profile profile;
    std::optional<TimeTotals> samples;
    std::optional<TraceTotals> calls;
    CausalCurves curves;
    std::map<std::string, std::pair<std::string, std::string>> builds;
    Circumstances known;
    const auto count = static_cast<double>(request.paths.size());
    double done = 0;
    for (const std::string& path : request.paths) {
        recording::Reader reader(path);
        const Catalog catalog(reader);
        if (!profile.mode.empty() && catalog.start.mode != profile.mode) {
            throw Failure("{} is a {} recording and {} a {} one. Report them one at a time.", request.paths.front(),
                          profile.mode, path, catalog.start.mode);
        }
        check_same_build(catalog, path, builds);
        const auto advanced = [&](double share) { request.advanced((done + share) / count); };
        const bool is_trace = catalog.start.mode == "trace";
        if (is_trace && !calls) profile.trace.emplace(), calls.emplace(profile);
        if (calls) calls->add(reader, catalog, advanced);
        if (!samples && (!is_trace || (catalog.trace && catalog.trace->samples)))
            samples.emplace(is_trace ? profile.trace->sampled.emplace() : profile, request.call_tree);
        const Coverage coverage = samples ? samples->add(reader, catalog, advanced) : Coverage{};
        curves.add(catalog);
        add_run(profile, reader, catalog);
        add_warnings(profile, gaps_in_recording(reader, catalog, coverage));
        known.period = std::max(known.period, catalog.start.period);
        known.emptiness_explained = known.emptiness_explained || catalog.emptiness_explained || !profile.complete;
        ++done;
    }
    std::ranges::sort(profile.progress_points, {}, &ProgressPoint::name);
    profile.causal = curves.opportunities();
    add_time_with_callees(profile);
    known.fastest_pace = curves.fastest_pace();
    if (calls) calls->finish();
    add_warnings(profile, profile.trace ? gaps_in_trace(profile, *profile.trace, known.emptiness_explained)
                                        : gaps_in_profile(profile, known));
    return profile;
}

}  // namespace fulcrum::analysis
