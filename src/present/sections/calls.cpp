// A trace's calls and regions.
#include "present/sections/calls.h"

#include <fmt/format.h>

#include "present/sections/columns.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Durations;
using analysis::Profile;
using analysis::SlowCall;

// A region has no module, and its name is the user's own text.
std::string shown_name(const analysis::Function& function) {
    if (!function.module.empty()) return short_name(function.name);
    return stripped(function.name).empty() ? "(no name)" : function.name;
}

Value annotations_of(const SlowCall& call) {
    Record record;
    for (const analysis::Annotation& one : call.annotations)
        std::visit([&](const auto& value) { record.add(one.name, Unit::text, value); }, one.value);
    return only_if(!call.annotations.empty(), record);
}

auto slowest_of(const Profile& profile, const analysis::Function& function) {
    return Rows(all_of(function.durations.slowest))
        .data("seconds", Unit::duration, &SlowCall::duration)
        .data("start_seconds", Unit::moment, &SlowCall::began)
        .data("pid", Unit::number, [&](const SlowCall& call) { return profile.threads[call.thread].pid; })
        .data("tid", Unit::number, [&](const SlowCall& call) { return profile.threads[call.thread].tid; })
        .data("annotations", Unit::table, annotations_of);
}

Section durations_of(const Profile& profile, const analysis::Breakdown& breakdown, bool of_regions, size_t top) {
    using analysis::Function;
    const auto if_timed = [](Nanos Durations::*time) {
        return [=](const Function& one) {
            return one.durations.count != 0 ? std::optional(one.durations.*time) : std::nullopt;
        };
    };
    auto rows = function_rows(breakdown, Measure::calls, of_regions ? "regions" : "functions", of_regions);
    if (!of_regions)
        rows.data("partial", Unit::text, &Function::is_partial).data("throttled", Unit::text, &Function::throttled);
    rows.shown("self", Unit::duration, [](const Function& one) { return one.times.self; })
        .shown("total", Unit::duration, [](const Function& one) { return one.times.total; })
        .shown("calls", Unit::count, [](const Function& one) { return one.times.calls; })
        .both("mean_seconds", "mean", Unit::duration, if_timed(&Durations::mean), Style::spare)
        .both("median_seconds", "median", Unit::duration, if_timed(&Durations::median))
        .both("p99_seconds", "99%", Unit::duration, if_timed(&Durations::p99), Style::spare)
        .data("timed_calls", Unit::count, [](const Function& one) { return one.durations.count; })
        .data("slowest", Unit::table, [&](const Function& one) { return slowest_of(profile, one); })
        .shown(of_regions ? "region" : "function", Unit::text, marked_name);
    if (of_regions) {
        rows.show("Regions", top, [](const Function& one) { return one.times.total + 1; });
    } else {
        rows.shown("where", Unit::text, home_of).show("Functions, by elapsed time of their own", top);
    }

    const auto any_shown = [&](auto holds) {
        return std::ranges::any_of(rows.section.shown_rows, [&](size_t row) { return holds(rows[row]); });
    };
    if (any_shown([](const Function& one) { return one.is_partial(); }))
        rows.section.after.push_back({"Partial: it was throttled, or some calls ended unseen in a tail call.", "  * "});
    if (any_shown([](const Function& one) { return one.durations.count == 0; }))
        rows.section.after.push_back({"No call was seen both to begin and to end.", "  - "});
    return rows.section;
}

std::string text_of_annotations(const SlowCall& call) {
    Words parts;
    for (const analysis::Annotation& one : call.annotations)
        parts.push_back(
            std::visit([&](const auto& value) { return fmt::format("{}={}", one.name, value); }, one.value));
    return fmt::to_string(fmt::join(parts, " "));
}

// By how far they stand out, since the one call of main is always the longest. One with annotations counts whole.
void add_slowest(const Profile& profile, const analysis::Breakdown& breakdown, bool of_regions, size_t top,
                 Report& report) {
    struct Slow {
        const analysis::Function* function;
        const SlowCall* call;
    };
    constexpr size_t most_of_one = 2;
    std::vector<Slow> calls;
    for (const analysis::Function& function : breakdown.functions) {
        const std::vector<SlowCall>& slowest = function.durations.slowest;
        for (size_t i = 0; i < std::min(slowest.size(), of_regions ? top : most_of_one); ++i)
            calls.push_back({&function, &slowest[i]});
    }
    const auto excess = [](const Slow& one) {
        return one.call->annotations.empty() ? saturating_sub(one.call->duration, one.function->durations.median)
                                             : one.call->duration;
    };
    report.add(
        Rows(std::move(calls))
            .shown("took", Unit::duration, [](const Slow& one) { return one.call->duration; })
            .shown("median", Unit::duration, [](const Slow& one) { return one.function->durations.median; })
            .shown("at", Unit::moment, [](const Slow& one) { return one.call->began; })
            .shown("thread", Unit::text,
                   [&](const Slow& one) { return format_thread(profile.threads[one.call->thread]); })
            .shown(of_regions ? "region" : "function", Unit::text,
                   [](const Slow& one) { return shown_name(*one.function); })
            .shown("", Unit::text, [](const Slow& one) { return text_of_annotations(*one.call); })
            .show(of_regions ? "Slowest regions" : "Slowest calls, against their function's median", top, excess));
}

void find_slow_calls(const Profile& profile, const analysis::Trace& trace, std::vector<Conclusion>& summary) {
    using analysis::Function;
    const Nanos all = profile.call_tree[0].times.total;
    // A wrapper's time is that of a wait, which the locks explain better.
    const auto own_time = [least = std::max(100 * microsecond, all / 100)](const Function& one) {
        return one.module != "[wrapped]" && one.times.self >= least ? one.times.self : 0;
    };
    for (const Function* most : largest_of(profile.functions, own_time, 1)) {
        summary.push_back(
            {"hot_function",
             fmt::format(
                 "Look at {} first: with the untraced code that it calls, it takes {} in {} {}, {} of the traced time.",
                 short_name(most->name), format_duration(most->times.self), format_count(most->times.calls),
                 most->times.calls == 1 ? "call" : "calls", format_share(most->times.self, all)),
             "functions", place_of(*most), most->times.self});
    }
    const auto time_if_repeated = [](const Function& one) { return one.durations.count > 1 ? one.times.total : 0; };
    for (const Function* region : largest_of(trace.regions.functions, time_if_repeated, 1)) {
        const SlowCall& worst = region->durations.slowest.at(0);
        summary.push_back({"slow_region",
                           fmt::format("The region \"{}\" usually takes {}, and at worst took {}.", region->name,
                                       format_duration(region->durations.median), format_duration(worst.duration)),
                           "regions",
                           {},
                           region->times.total,
                           worst.began,
                           {region->name}});
    }
}

}  // namespace

std::string marked_name(const analysis::Function& function) {
    return (function.is_partial() ? "*" : "") + shown_name(function);
}

void add_calls(const Profile& profile, size_t top, Report& report) {
    if (!profile.trace) return;
    const analysis::Trace& trace = *profile.trace;
    report.add(Record("")
                   .add("calls", Unit::count, trace.calls)
                   .add("probe_seconds", Unit::duration, trace.probe_nanoseconds)
                   .add("overhead_seconds", Unit::duration, trace.overhead)
                   .add("dropped_before_seconds", Unit::moment, trace.dropped_before));
    report.sections.push_back(durations_of(profile, trace.regions, true, top));
    add_tree_as_data(trace.regions, Measure::calls, "region_tree", report);
    add_slowest(profile, trace.regions, true, (top + 1) / 2, report);

    Section& functions = report.sections.emplace_back(durations_of(profile, profile, false, top));
    functions.after.push_back({fmt::format("A probe cost {:.0f} ns. The profiler's {} is taken out of these times.",
                                           trace.probe_nanoseconds, format_duration(trace.overhead))});
    add_slowest(profile, profile, false, (top + 1) / 2, report);
    add_tree_as_data(profile, Measure::calls, "call_tree", report);
    add_tree_for_readers(profile, Measure::calls, &analysis::Times::total, 3 * top, report);
    find_slow_calls(profile, trace, report.summary);
}

}  // namespace fulcrum::present
