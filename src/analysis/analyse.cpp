#include "analysis/analyse.h"

#include "analysis/causal/causal_gaps.h"
#include "analysis/causal/ranking.h"
#include "analysis/filter_check.h"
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

void add_run(Profile& profile, const Source& source) {
    const Catalog& catalog = source.catalog();
    if (profile.mode.empty()) {
        profile.mode = catalog.start.mode;
        profile.command = catalog.start.command;
    }
    // Of several statuses, a failure is the one worth knowing.
    if (catalog.end && catalog.end->has_exit_status && profile.exit_status.value_or(0) == 0) {
        profile.exit_status = static_cast<int>(catalog.end->exit_status);
        profile.signal = static_cast<int>(catalog.end->signal);
    }
    profile.duration += source.duration();
    profile.unfiltered_processor_time += source.processor_time();
    for (const auto& [id, module] : catalog.modules.all()) profile.builds[file_name(module.path)] = module.build_id;
    profile.lost_events += catalog.checkpoint.lost_events;
    profile.complete = profile.complete && catalog.end && !source.reader().damaged();
}

}  // namespace

Profile analyse(const Request& request) {
    Profile profile;
    std::optional<TimeTotals> samples;
    std::optional<TraceTotals> calls;
    Ranking ranking;
    Circumstances known;
    std::set<std::pair<Nanos, Nanos>> starts;
    FilterCheck check(request.filter);
    profile.filter = request.filter;
    for (size_t i = 0; i < request.paths.size(); ++i) {
        const std::string& path = request.paths[i];
        Source source(path, request.filter, request.progress_in(i));
        const Catalog& catalog = source.catalog();
        if (!profile.mode.empty() && catalog.start.mode != profile.mode) {
            throw Failure("{} is a {} recording and {} a {} one. Report them one at a time.", request.paths.front(),
                          profile.mode, path, catalog.start.mode);
        }
        if (!starts.emplace(catalog.start.realtime, catalog.start.monotonic).second)
            add_warnings(
                profile,
                {path + " is the same recording as an earlier one, so it counts twice and intervals are too narrow."});
        ranking.add(catalog, path);
        const bool is_trace = catalog.start.mode == "trace";
        if (is_trace && !calls) profile.trace.emplace(), calls.emplace(profile, request.filter);
        if (calls) calls->add(source);
        if (!samples && (!is_trace || (catalog.trace && catalog.trace->samples)))
            samples.emplace(is_trace ? profile.trace->sampled.emplace() : profile, request.call_tree);
        const Coverage coverage = samples ? samples->add(source) : Coverage{};

        add_run(profile, source);
        check.add(source);
        add_warnings(profile, gaps_in_recording(source.reader(), catalog, coverage));
        known.period = std::max(known.period, catalog.start.period);
        known.emptiness_explained = known.emptiness_explained || catalog.emptiness_explained || !profile.complete;
    }
    check.finish();
    ranking.finish(profile);
    if (calls) calls->finish();
    add_warnings(profile, profile.trace ? gaps_in_trace(profile, *profile.trace, known.emptiness_explained)
                                        : gaps_in_profile(profile, known));
    if (profile.mode == "causal") add_warnings(profile, gaps_in_experiments(profile, known));
    return profile;
}

}  // namespace fulcrum::analysis
