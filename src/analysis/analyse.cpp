#include "analysis/analyse.h"

#include "analysis/causal/causal_gaps.h"
#include "analysis/causal/ranking.h"
#include "analysis/causes/diagnosis.h"
#include "analysis/coverage/coverage_merge.h"
#include "analysis/coverage/coverage_totals.h"
#include "analysis/coverage/shares.h"
#include "analysis/coz/coz_import.h"
#include "analysis/explain/explainer.h"
#include "analysis/gaps.h"
#include "analysis/stream/stream.h"
#include "analysis/totals/await_totals.h"
#include "analysis/totals/call_totals.h"
#include "analysis/totals/code_totals.h"
#include "analysis/totals/device_totals.h"
#include "analysis/totals/filter_check.h"
#include "analysis/totals/job_totals.h"
#include "analysis/totals/lock_totals.h"
#include "analysis/totals/resource_totals.h"
#include "analysis/totals/run_totals.h"
#include "analysis/totals/sample_totals.h"
#include "analysis/totals/trace_totals.h"
#include "analysis/totals/usage_totals.h"
#include "base/clock.h"
#include "base/failure.h"
#include "base/output.h"
#include "recording/bundle.h"

namespace fulcrum::analysis {

namespace {

void add_warnings(Profile& profile, const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
        if (std::ranges::count(profile.warnings, warning) == 0) profile.warnings.push_back(warning);
    }
}

// Its coverage is only summed, with nothing left out yet.
Profile sum(const Request& request, Symbols& symbols, std::vector<Sink*> sinks) {
    ThreadRows traced_threads(symbols);
    StackTraits traits(symbols);
    // They finish in this order.
    auto all = std::to_array<std::unique_ptr<Analysis>>({
        std::make_unique<RunTotals>(),
        std::make_unique<FilterCheck>(request.filter),
        std::make_unique<TraceTotals>(symbols, traced_threads),
        std::make_unique<SampleTotals>(symbols, request.call_tree, &traits),
        std::make_unique<CallTotals>(symbols, traced_threads, Event::regions),
        std::make_unique<CallTotals>(symbols, traced_threads, Event::calls),
        std::make_unique<LockTotals>(traced_threads),
        std::make_unique<ResourceTotals>(),
        std::make_unique<AwaitTotals>(),
        std::make_unique<DeviceTotals>(symbols),
        std::make_unique<JobTotals>(request),
        std::make_unique<UsageTotals>(symbols),
        request.findings ? std::make_unique<Diagnosis>(symbols, traits) : nullptr,
        std::make_unique<CodeTotals>(request, symbols),
        std::make_unique<CoverageTotals>(),
        std::make_unique<Ranking>(),
        std::make_unique<explain::Explainer>(request, symbols),
    });
    const std::span analyses(all.begin(), std::remove(all.begin(), all.end(), nullptr));
    for (const auto& analysis : analyses) sinks.push_back(analysis.get());
    sinks.push_back(&traits);
    read_recordings(request, symbols, sinks);
    Profile profile;
    for (const auto& analysis : analyses) analysis->finish(profile);
    return profile;
}

Profile analyse_with(const Request& request, Symbols& symbols, const std::vector<Sink*>& sinks) {
    if (std::ranges::any_of(request.paths, is_coz_profile)) {
        if (request.filter.narrows())
            throw Failure("a profile of Coz's has no times or threads to filter by. Leave the filters out.");
        if (request.annotated)
            throw Failure("a profile of Coz's has no samples to annotate. Record with `fulcrum sample`.");
        return import_coz(request.paths);
    }
    Profile profile = sum(request, symbols, sinks);
    if (profile.coverage) {
        work_out_shares(*profile.coverage, request.filter, profile.warnings);
        return profile;
    }
    add_warnings(profile, profile.trace ? gaps_in_trace(profile, *profile.trace) : gaps_in_samples(profile));
    if (profile.mode == "causal") add_warnings(profile, gaps_in_experiments(profile));
    if (profile.tree_is_cut)
        add_warnings(profile,
                     {"The call tree has only the first million paths. The functions' own figures are whole."});
    return profile;
}

}  // namespace

Profile analyse(const Request& request) {
    Symbols symbols;
    return analyse_with(request, symbols, {});
}

Profile analyse(const Request& request, Symbols& symbols, Sink& sink) {
    return analyse_with(request, symbols, {&sink});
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
    Symbols symbols;
    const Profile profile = sum(request, symbols, {});
    start.job.clear();
    start.monotonic = read_clock();
    check_not_being_written(path);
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
