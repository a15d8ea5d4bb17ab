#include "analysis/analyse.h"

#include "analysis/causal/causal_gaps.h"
#include "analysis/causal/ranking.h"
#include "analysis/coverage/coverage_merge.h"
#include "analysis/coverage/coverage_totals.h"
#include "analysis/coverage/shares.h"
#include "analysis/coz/coz_import.h"
#include "analysis/filter_check.h"
#include "analysis/gaps.h"
#include "analysis/job/job_totals.h"
#include "analysis/trace/trace_gaps.h"
#include "analysis/trace/trace_totals.h"
#include "analysis/usage/usage_totals.h"
#include "base/clock.h"
#include "base/failure.h"
#include "base/output.h"
#include "recording/bundle.h"

namespace fulcrum::analysis {
namespace {

void add_warnings(Profile& profile, const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
        if (std::ranges::find(profile.warnings, warning) == profile.warnings.end()) profile.warnings.push_back(warning);
    }
}

// A thousand ranks say much the same, each with figures of its own.
void add_warnings_of_rank(Profile& profile, std::vector<std::string> warnings) {
    constexpr ptrdiff_t most_alike = 3;
    const auto is_figure = [](unsigned char letter) { return std::isdigit(letter) != 0; };
    const auto wording = [&](std::string text) { return std::erase_if(text, is_figure), text; };
    std::erase_if(warnings, [&](const std::string& one) {
        return std::ranges::count(profile.warnings, wording(one), wording) >= most_alike;
    });
    add_warnings(profile, warnings);
}

void add_run(Profile& profile, const Source& source) {
    const Catalog& catalog = source.catalog();
    if (profile.mode.empty()) {
        profile.mode = catalog.start.mode;
        profile.command = catalog.start.command;
        profile.began = catalog.start.realtime;
    }
    // Of several statuses, a failure is the one worth knowing.
    if (catalog.end && catalog.end->has_exit_status && profile.exit_status.value_or(0) == 0) {
        profile.exit_status = static_cast<int>(catalog.end->exit_status);
        profile.signal = static_cast<int>(catalog.end->signal);
    }

    profile.unfiltered_processor_time += source.processor_time();
    for (const auto& [id, module] : catalog.modules.all()) profile.builds[file_name(module.path)] = module.build_id;
    profile.lost_events += catalog.checkpoint.lost_events;
    profile.program_ran_on = profile.program_ran_on || (catalog.end && catalog.end->program_ran_on);
    profile.period = std::max(profile.period, catalog.start.period);
    profile.complete = profile.complete && catalog.end && !source.reader().damaged();
}

void check_filter(const Filter& filter, bool is_coverage) {
    if (is_coverage && (filter.has_window() || filter.narrows_threads()))
        throw Failure(
            "coverage is of all threads together and has no times. Record with --delay, --duration or --module to "
            "narrow it.");
    if (!is_coverage && filter.narrows_files())
        throw Failure("--file and --exclude-file are only for recordings of coverage.");
}

// Its coverage is only summed, with nothing left out yet.
Profile sum(const Request& request) {
    Profile profile;
    std::optional<TimeTotals> samples;
    std::optional<TraceTotals> calls;
    std::optional<CoverageTotals> covered;
    Ranking ranking;
    Circumstances known;
    std::set<std::pair<Nanos, Nanos>> starts;
    FilterCheck check(request.filter);
    profile.filter = request.filter;
    JobTotals job(request);
    UsageTotals usage(profile);
    std::map<size_t, Nanos> durations;  // By job.
    for (size_t i = 0; i < request.recordings().size(); ++i) {
        const std::string& path = request.recordings()[i].location.path;
        Source source(request.recordings()[i], request.filter, request.progress_in(i));
        const Catalog& catalog = source.catalog();
        if (!profile.mode.empty() && catalog.start.mode != profile.mode) {
            throw Failure("{} is a {} recording and {} a {} one. Report them one at a time.", request.paths.front(),
                          profile.mode, path, catalog.start.mode);
        }
        if (!starts.emplace(catalog.start.realtime, catalog.start.monotonic).second)
            add_warnings(
                profile,
                {path + " is the same recording as an earlier one, so it counts twice and intervals are too narrow."});
        if (!catalog.ranks.empty()) job.begin();
        ranking.add(catalog, path);
        check_filter(request.filter, catalog.start.mode == "coverage");
        if (catalog.start.mode == "coverage") (covered ? *covered : covered.emplace()).add(source);
        const bool is_trace = catalog.start.mode == "trace";
        if (is_trace && !calls) profile.trace.emplace(), calls.emplace(profile, request.filter);
        if (calls) calls->add(source);
        if (!samples && !covered && (!is_trace || (catalog.trace && catalog.trace->samples)))
            samples.emplace(is_trace ? profile.trace->sampled.emplace() : profile, request.call_tree);
        const Coverage coverage = samples ? samples->add(source) : Coverage{};

        add_run(profile, source);
        check.add(source);

        usage.add(source);
        durations[source.placed().job] = std::max(durations[source.placed().job], source.duration());
        const std::vector<std::string> gaps = gaps_in_recording(source, coverage);
        catalog.start.job.empty() ? add_warnings(profile, gaps) : add_warnings_of_rank(profile, gaps);
        known.emptiness_explained = known.emptiness_explained || catalog.emptiness_explained || !profile.complete;
    }
    check.finish();
    for (const auto& [number, duration] : durations) profile.duration += duration;
    job.finish(profile);
    usage.finish();
    if (covered) {
        profile.coverage = covered->finish(profile.warnings);
        if (profile.coverage->functions.empty() && !known.emptiness_explained)
            add_warnings(profile,
                         {"Nothing was covered: the options leave no function, or all the code is in system headers."});
        return profile;
    }
    ranking.finish(profile);
    if (calls) calls->finish();
    add_warnings(profile, profile.trace ? gaps_in_trace(profile, *profile.trace, known.emptiness_explained)
                                        : gaps_in_profile(profile, known));
    if (profile.mode == "causal") add_warnings(profile, gaps_in_experiments(profile, known));
    return profile;
}

}  // namespace

Profile analyse(const Request& request) {
    if (std::ranges::any_of(request.paths, is_coz_profile)) {
        if (request.filter.narrows())
            throw Failure("a profile of Coz's has no times or threads to filter by. Leave the filters out.");
        return import_coz(request.paths);
    }
    Profile profile = sum(request);
    if (profile.coverage) work_out_shares(*profile.coverage, request.filter, profile.warnings);
    return profile;
}

std::string merge(const Request& request, const std::string& path) {
    if (std::ranges::any_of(request.paths, is_coz_profile))
        throw Failure("profiles of Coz's are text, so `cat` merges them. `fulcrum report` also takes several.");
    std::vector<recording::Location> parts;
    std::vector<recording::Start> starts;
    for (const recording::Location& location : locate_recordings(request.paths)) {
        recording::Reader reader(parts.emplace_back(location));
        starts.push_back(Catalog(reader).start);
        if (starts.back().mode != starts.front().mode)
            throw Failure("{} is a {} recording and {} a {} one. Merge them one mode at a time.", parts.front().path,
                          starts.front().mode, parts.back().path, starts.back().mode);
    }
    recording::Start& start = starts.front();
    if (start.mode != "coverage") return recording::write_bundle(parts, path);
    const Profile profile = sum(request);
    start.job.clear();
    start.monotonic = read_clock();
    if (is_being_written(path))
        throw Failure("{} is being written by another run. Choose another place with -o.", path);
    recording::Writer writer(path);
    writer.write(start);
    for (const std::string& warning : profile.warnings) writer.write(recording::Warning{{}, warning, true});
    write_records(*profile.coverage, writer);
    writer.flush(recording::Checkpoint{{}, profile.duration, profile.lost_events});
    if (profile.complete)
        writer.finish({{},
                       profile.exit_status.has_value(),
                       static_cast<uint32_t>(profile.exit_status.value_or(0)),
                       static_cast<uint32_t>(profile.signal)});
    if (const int error = writer.error()) {
        writer.discard();
        throw Failure("cannot write {}: {}. Make room, or choose another place with -o.", path, error_text(error));
    }
    return writer.kept_as();
}

}  // namespace fulcrum::analysis
