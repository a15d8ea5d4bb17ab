#include "present/web/answer.h"

#include <fmt/core.h>

#include <set>

#include "base/source_paths.h"
#include "present/causal_text.h"
#include "present/device_report.h"
#include "present/format.h"
#include "present/job_text.h"

namespace fulcrum::present {
namespace {

using analysis::Breakdown;
using analysis::Opportunity;
using analysis::Profile;
using analysis::top_ranked;
using estimate::Verdict;
using Findings = std::vector<Finding>;

// Code with a smaller part of the time is no place to begin.
constexpr Nanos least_part = 100;

std::string title_of(const Opportunity& found) {
    const bool is_line = found.kind == recording::TargetKind::code && !found.is_function;
    return (found.is_wait() && found.kind != recording::TargetKind::kernel ? "the wait in " : "") + name_of(found) +
           (is_line && !found.function.empty() ? " in " + short_name(found.function) : "");
}

void add_gains(const Profile& profile, Findings& findings) {
    constexpr size_t most = 3;
    std::set<std::pair<std::string, analysis::Goal>> goals;
    for (const Opportunity& best : profile.causal) {
        if (best.curve.verdict != Verdict::gain || !goals.emplace(best.progress_point, best.goal).second ||
            goals.size() > most)
            continue;
        findings.push_back({fmt::format("{} {}. I{}.", findings.empty() ? "Optimise" : "Also", title_of(best),
                                        prediction(best, "it").substr(1)),
                            best.file, best.line});
    }
    const Opportunity& top = profile.causal.front();
    if (findings.empty())
        findings.push_back({fmt::format("No gain has been shown. At best, {}.", prediction(top)), top.file, top.line});
    const Opportunity& hottest = *std::ranges::max_element(profile.causal, {}, &Opportunity::processor_time);
    const auto gains_with_it = [&](const Opportunity& found) {
        return found.curve.verdict == Verdict::gain && name_of(found) == name_of(hottest);
    };
    if (&hottest == &top || std::ranges::any_of(profile.causal, gains_with_it)) return;
    findings.push_back({fmt::format("The hottest code is {}, with {} of the processor time, but {}.", title_of(hottest),
                                    format_share(hottest.processor_time, profile.unfiltered_processor_time),
                                    prediction(hottest, "it")),
                        hottest.file, hottest.line});
}

// The innermost of the user's own lines that has most of it.
Finding longest_wait(const Breakdown& sampled) {
    const std::string lead = fmt::format("Threads waited for {}, against {} of running",
                                         format_duration(sampled.wait_time), format_duration(sampled.processor_time));
    const std::vector<size_t> order =
        analysis::ranked(sampled.lines, [](const auto& row) { return is_users_source(row.file) ? row.times.wait : 0; });
    if (order.empty()) return {lead + ". The flame graph of waiting time shows where."};
    const analysis::Line* found = &sampled.lines[order[0]];
    for (size_t step = 0; step < std::min<size_t>(order.size(), 100); ++step) {
        const auto inner = std::ranges::find_if(order, [&](size_t index) {
            const analysis::Line& line = sampled.lines[index];
            return line.times.wait > found->times.wait / 2 && line.times.wait <= found->times.wait &&
                   sampled.functions[line.function].callers.contains(found->function);
        });
        if (inner != order.end()) found = &sampled.lines[*inner];
    }
    return {fmt::format("{}: {} of that at {} in {}.", lead, format_duration(found->times.wait),
                        format_place(found->file, found->line), short_name(sampled.functions[found->function].name)),
            found->file, found->line};
}

void add_hot_code(const Breakdown& sampled, Nanos elapsed, Findings& findings) {
    constexpr uint64_t fewest_samples = 20;
    const bool mostly_waits = sampled.processor_time < elapsed / 4 && sampled.wait_time > elapsed / 2;
    if (mostly_waits) findings.push_back(longest_wait(sampled));
    if (sampled.samples < fewest_samples) return;
    const auto kernel = std::ranges::find(sampled.functions, "[kernel]", &analysis::Function::name);
    if (kernel != sampled.functions.end() && kernel->times.self > sampled.processor_time / 2)
        findings.push_back(
            {fmt::format("The kernel takes {} of the processor time, in system calls and page faults. The flame graph "
                         "shows their callers.",
                         format_share(kernel->times.self, sampled.processor_time))});
    const auto own_time = [&](const analysis::Function& row) {
        return row.name.starts_with("[") || row.times.self < sampled.processor_time / least_part ? 0 : row.times.self;
    };
    for (const size_t index : top_ranked(sampled.functions, own_time, 1)) {
        const analysis::Function& hottest = sampled.functions[index];
        findings.push_back(
            {fmt::format(fmt::runtime(mostly_waits ? "While they run, {} takes {} of the processor time."
                                                   : "Look at {} first: its own code takes {} of the processor time."),
                         short_name(hottest.name), format_share(hottest.times.self, sampled.processor_time)),
             hottest.file, hottest.line});
    }
    for (const size_t index : top_ranked(
             sampled.lines, [](const auto& row) { return row.own; }, 1)) {
        const analysis::Line& line = sampled.lines[index];
        if (line.own < sampled.processor_time / 20) continue;
        findings.push_back(
            {fmt::format("Of your own lines, {} in {} takes the most: {}, with the library code that it calls.",
                         format_place(line.file, line.line), short_name(sampled.functions[line.function].name),
                         format_share(line.own, sampled.processor_time)),
             line.file, line.line});
    }
    if (!mostly_waits && sampled.wait_time > sampled.processor_time / 4) findings.push_back(longest_wait(sampled));
}

void add_holdups(const Profile& profile, Findings& findings) {
    if (profile.job && profile.job->mpi && !profile.job->mpi->lateness.empty()) {
        const analysis::Mpi& mpi = *profile.job->mpi;
        const analysis::Lateness& worst = mpi.lateness[0];
        const analysis::CodePlace place = late_code(mpi, worst);
        findings.push_back(
            {fmt::format("Ranks lost {} in {}.", format_duration(worst.waits.time), describe(mpi, worst)), place.file,
             place.line});
    }
    if (!profile.trace) return;
    for (const auto& [name, device] : profile.trace->devices.all) {
        const auto [text, place] = judge_device(*profile.trace, name, device);
        findings.push_back({text, place.file, place.line});
    }
    const auto& regions = profile.trace->parallel;
    const auto worst =
        std::ranges::max_element(regions, {}, [](const auto& entry) { return entry.second.imbalance(); });
    if (worst != regions.end() && worst->second.imbalance() > profile.duration / 20)
        findings.push_back({fmt::format("Sharing out the work of \"{}\" evenly would save up to {}.", worst->first,
                                        format_duration(worst->second.imbalance()))});
}

void add_slow_calls(const Profile& profile, const analysis::Trace& trace, Findings& findings) {
    // A wrapper's time is that of a wait, which the locks explain better.
    const Nanos least = std::max(100 * microsecond, profile.call_tree[0].times.total / least_part);
    const auto own_time = [=](const analysis::Function& row) {
        return row.module != "[wrapped]" && row.times.self >= least ? row.times.self : 0;
    };
    for (const size_t index : top_ranked(profile.functions, own_time, 1)) {
        const analysis::Function& most = profile.functions[index];
        findings.push_back(
            {fmt::format(
                 "Look at {} first: with the untraced code that it calls, it takes {} in {} {}, {} of the traced time.",
                 short_name(most.name), format_duration(most.times.self), format_count(most.times.calls),
                 most.times.calls == 1 ? "call" : "calls",
                 format_share(most.times.self, profile.call_tree[0].times.total)),
             most.file, most.line});
    }
    for (const size_t index : top_ranked(
             trace.regions.functions, [](const auto& row) { return row.durations.count > 1 ? row.times.total : 0; },
             1)) {
        const analysis::Function& region = trace.regions.functions[index];
        findings.push_back({fmt::format("The region \"{}\" usually takes {}, and at worst took {}.", region.name,
                                        format_duration(region.durations.median),
                                        format_duration(region.durations.slowest.at(0).duration))});
    }
    if (!trace.locks) return;
    if (const auto stuck = std::ranges::find_if(
            *trace.locks, [](const auto& lock) { return lock.unfinished_waits != 0 && wire::is_held(lock.kind); });
        stuck != trace.locks->end())
        findings.insert(
            findings.begin(),
            {fmt::format("A wait for a {} never ended, which may be a deadlock. The timeline shows who held it.",
                         name_of(stuck->kind))});
    for (const size_t index : top_ranked(
             *trace.locks, [](const auto& lock) { return lock.holders.empty() ? 0 : lock.waits.time; }, 1)) {
        const analysis::Lock& lock = (*trace.locks)[index];
        const analysis::Site& site = trace.sites[std::ranges::max_element(lock.holders, {}, [](const auto& holder) {
                                                     return holder.second.blocking;
                                                 })->first];
        const analysis::CodePlace place = site.places.empty() ? analysis::CodePlace() : site.places[0];
        findings.push_back(
            {fmt::format("Threads waited {} for the {} {}{}.", format_duration(lock.waits.time), name_of(lock.kind),
                         lock.name.empty() ? fmt::format("at {:#x}", lock.address) : lock.name,
                         site.places.empty() ? "" : ", mostly while it was held by " + format_site(place)),
             place.file, place.line});
    }
}

}  // namespace

std::vector<Finding> answer_of(const Profile& profile) {
    Findings findings;
    if (!profile.causal.empty()) {
        add_gains(profile, findings);
        return findings;
    }
    add_holdups(profile, findings);
    profile.trace ? add_slow_calls(profile, *profile.trace, findings)
                  : add_hot_code(profile, profile.duration, findings);
    if (findings.empty())
        return {
            {"This recording has too little in it to say what to optimise. Give the program more work, and see the "
             "warnings."}};
    if (profile.threads.size() > 1 && profile.mode != "causal")
        findings.push_back(
            {"With several threads, the hottest code may not be what sets the pace. fulcrum causal measures what each "
             "change would gain."});
    return findings;
}

}  // namespace fulcrum::present
