#include "analysis/causal/ranking.h"

#include <cmath>

#include "base/clock.h"
#include "base/failure.h"
#include "base/ranking.h"

namespace fulcrum::analysis {
namespace {

using estimate::CurvePoint;
using recording::Id;

Nanos time_with_callees(const Profile& profile, const Opportunity& found) {
    const auto same_place = [&](const auto& row) { return row.line == found.line && row.file == found.file; };
    Nanos time = 0;
    if (found.kind != recording::TargetKind::code || found.inclusive) return time;
    for (const Function& function : profile.functions) {
        if (found.is_function && same_place(function) && function.name == found.function) time += function.times.total;
    }
    for (const Line& line : profile.lines) {
        if (!found.is_function && same_place(line)) time += line.times.total;
    }
    return time;
}

// For a recording whose phases did not measure them. Its credit came from ticks alone.
void estimate_errors(const Catalog& catalog, recording::Phase& phase) {
    phase.credit_error = catalog.start.period >= 2 * millisecond ? 70 : 0;
    phase.displaced = catalog.had_other_load ? 500 : 0;
}

}  // namespace

Nanos time_to_settle(const CurvePoint& point, Nanos recorded) {
    const double wanted = std::max(point.gain, CurvePoint::negligible - point.gain);
    // With few pairs, much of the margin is doubt about the spread.
    const double margin = point.margin() * 2 / estimate::t_quantile(point.experiments + 1);
    const double factor = point.has_interval() ? std::pow(margin / wanted, 2) : 5;
    return from_seconds(to_seconds(recorded) * std::clamp(factor, 2.0, 1000.0));
}

Id Ranking::point_id(const recording::ProgressPoint& point) {
    auto known = std::ranges::find_if(
        points_, [&](const auto& one) { return one.first.name == point.name && one.second == point.kind; });
    if (known == points_.end()) known = points_.insert(known, {{point.name}, point.kind});
    known->first.visits += point.visits;
    known->first.begins += point.begins;
    return static_cast<Id>(known - points_.begin() + 1);
}

// Line numbers and timings of one build say nothing about another's.
void Ranking::check_build(const Catalog& catalog, const std::string& subject, const recording::Module& module,
                          const std::string& path) {
    // A host that only followed another's experiments may run another build, as it must on another processor.
    if (!catalog.start.job.empty() && catalog.phases.empty()) return;
    const Build& first = builds_.try_emplace(subject, Build{module.build_id, path, module.path}).first->second;
    if (first.id == module.build_id || first.recording == path) return;
    throw Failure(
        "{} and {} are of different builds of {}{}, so their experiments cannot be added. Report them one at a time.",
        first.recording, path, first.module, first.module != module.path ? " (" + module.path + " in the second)" : "");
}

Id Ranking::target_id(const Catalog& catalog, const recording::Target& target, const std::string& path) {
    const recording::Function& function = catalog.functions[target.place.function];
    Opportunity found;
    found.kind = target.kind;
    found.is_function = target.is_function;
    found.inclusive = target.inclusive;
    found.function = target.kind == recording::TargetKind::code ? function.name : target.name;
    found.file = catalog.files[target.place.file].path;
    found.line = target.place.line;
    found.source = catalog.source_at(target.place.file, target.place.line);
    if (const Id module = target.module != 0 ? target.module : function.module)
        check_build(catalog, catalog.modules[module].path, catalog.modules[module], path);
    const bool is_line = found.kind == recording::TargetKind::code && !found.is_function;
    const auto key = std::tuple(found.kind, found.is_function, found.inclusive, is_line ? "" : found.function,
                                found.file, found.line);
    const auto [entry, added] = target_ids_.try_emplace(key, targets_.size() + 1);
    if (added) targets_.push_back(found);
    targets_[entry->second - 1].processor_time += catalog.target_times[target.id].time;
    targets_[entry->second - 1].external_waits += catalog.target_times[target.id].waiting;
    return entry->second;
}

Events Ranking::begin_recording(const Recording& recording) {
    const Catalog& catalog = recording.catalog();
    const std::string& path = recording.reader().path();
    std::map<Id, Id> points;
    std::map<Id, Id> targets;
    for (const auto& [id, point] : catalog.points.all()) points[id] = point_id(point);
    for (const auto& [id, target] : catalog.targets.all()) targets[id] = target_id(catalog, target, path);
    for (const auto& [id, function] : catalog.functions.all()) {
        // Another build may have another name, but it comes from the same source.
        if (function.name == "main" && function.file != 0 && function.module != 0 && !catalog.targets.all().empty())
            check_build(catalog, catalog.files[function.file].path, catalog.modules[function.module], path);
    }
    for (const recording::SteadyCalls& steady : catalog.steady_calls) {
        steady_calls_[steady.function].calls += steady.calls;
        steady_calls_[steady.function].time += steady.time;
    }
    const auto renumbered = [&](recording::Phase phase) {
        if (phase.credit_error == 0) estimate_errors(catalog, phase);
        phase.target = targets[phase.target];
        for (recording::PointMarks& measured : phase.points) measured.point = points[measured.point];
        std::erase_if(phase.points, [](const recording::PointMarks& measured) { return measured.point == 0; });
        for (recording::Presence& present : phase.present) present.target = targets[present.target];
        return phase;
    };
    std::map<uint32_t, const recording::Phase*> baselines;
    for (const recording::Phase& phase : catalog.phases) {
        if (!phase.is_baseline()) continue;
        baselines[phase.group] = &phase;
        experiments_.add_baseline(renumbered(phase));
    }
    for (const recording::Phase& phase : catalog.phases) {
        const bool is_known = phase.check != wire::Check::none || targets[phase.target] != 0;
        if (is_known && baselines.contains(phase.group))
            experiments_.add_pair(renumbered(*baselines[phase.group]), renumbered(phase));
    }
    return {};
}

// One that holds much of the time is more likely to be the program's unit of work.
void Ranking::suggest(Profile& profile) const {
    constexpr size_t most = 5;
    std::map<std::string_view, Nanos> totals;
    for (const Function& function : profile.functions) totals[function.name] += function.times.total;
    for (const auto& [name, steady] : steady_calls_)
        profile.suggestions.push_back(
            {name, static_cast<double>(steady.calls) / to_seconds(std::max<Nanos>(steady.time, 1))});
    put_largest_first(profile.suggestions, [&](const Suggestion& one) { return totals[one.function]; });
    profile.suggestions.resize(std::min(profile.suggestions.size(), most));
}

void Ranking::finish(Profile& profile) {
    for (Id id = 1; id <= points_.size(); ++id) {
        ProgressPoint& point = profile.progress_points.emplace_back(points_[id - 1].first);
        point.interval = experiments_.baseline({id, false});
        point.latency = experiments_.baseline({id, true});
        point.percentiles = experiments_.baseline_percentiles(id);
        point.pacing = experiments_.pacing(id);
        point.cost = experiments_.cost({id, false});
        point.latency_cost = experiments_.cost({id, true});
        point.is_paced = experiments_.is_paced(id);
    }
    std::ranges::sort(profile.progress_points, {}, &ProgressPoint::name);
    for (const estimate::Measure measure : experiments_.measures()) {
        const auto& [point, kind] = points_[measure.point - 1];
        for (const Id target : experiments_.targets(measure)) {
            Opportunity found = targets_[target - 1];
            const auto curve = experiments_.curve(measure, target, found.is_wait());
            if (!curve) continue;
            found.progress_point = point.name;
            found.goal = measure.is_latency                         ? Goal::latency
                         : kind == recording::PointKind::end_to_end ? Goal::end_to_end
                                                                    : Goal::throughput;
            found.curve = *curve;
            found.with_callees = time_with_callees(profile, found);
            if (curve->verdict == estimate::Verdict::not_enough_data)
                found.time_to_settle = time_to_settle(curve->head(), profile.duration);
            profile.causal.push_back(std::move(found));
        }
    }
    put_largest_first(profile.causal, [](const Opportunity& found) {
        return std::pair(found.curve.verdict != estimate::Verdict::paced, found.curve.head().merit());
    });
    suggest(profile);
}

}  // namespace fulcrum::analysis
