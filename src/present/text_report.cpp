#include "present/text_report.h"

#include <fmt/core.h>

#include <cstring>
#include <set>

#include "base/text.h"
#include "present/call_tree_text.h"
#include "present/causal_text.h"
#include "present/coverage/coverage_text.h"
#include "present/device_report.h"
#include "present/format.h"
#include "present/job_text.h"
#include "present/parallel_report.h"
#include "present/trace_text.h"
#include "present/usage_report.h"

namespace fulcrum::present {
namespace {

using analysis::Breakdown;
using analysis::Profile;
using analysis::ranked;
using analysis::top_ranked;

constexpr auto self_time = [](const auto& row) { return row.times.self; };

std::string counted(size_t count, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", count, count == 1 ? one : many);
}
std::string time_or_zero(Nanos time) { return time != 0 ? format_time(time) : "0 s"; }

void write_warnings(Page& page, const Profile& profile) {
    for (const std::string& warning : profile.warnings) page.paragraph("warning: ", warning);
}

void write_functions(Page& page, const Breakdown& profile, size_t top) {
    std::vector<Row> rows;
    for (const size_t index : top_ranked(profile.functions, self_time, top)) {
        const analysis::Function& function = profile.functions[index];
        rows.push_back({format_share(function.times.self, profile.processor_time), format_time(function.times.self),
                        format_share(function.times.total, profile.processor_time), short_name(function.name),
                        home_of(function)});
    }
    if (rows.empty()) return;
    page.heading("Hottest functions");
    page.table({{"self", true}, {"time", true}, {"total", true}, {"function"}, {"where"}}, rows);
}

void write_lines(Page& page, const Breakdown& profile, size_t top) {
    std::vector<Row> rows;
    // A line of std::vector is of little use to someone who can change only their own.
    Nanos all_own = 0;
    for (const analysis::Line& line : profile.lines) all_own += line.own;
    const bool own_lines = all_own > profile.processor_time / 4;
    const auto time_of = [&](const analysis::Line& line) { return own_lines ? line.own : line.times.self; };
    for (const size_t index : top_ranked(profile.lines, time_of, top)) {
        const analysis::Line& line = profile.lines[index];
        // Where little of the code has lines, the hottest of those are not hot.
        if (!own_lines && time_of(line) < profile.processor_time / 200) break;
        rows.push_back({format_share(time_of(line), profile.processor_time),
                        format_share(line.times.total, profile.processor_time), format_place(line.file, line.line),
                        short_name(profile.functions[line.function].name), std::string(stripped(line.source))});
    }
    if (rows.empty()) return;
    page.heading(own_lines ? "Hottest lines, with the library code that they call" : "Hottest lines");
    page.table({{own_lines ? "own" : "self", true}, {"total", true}, {"line"}, {"function"}, {"source"}}, rows);
}

void write_callers(Page& page, const Breakdown& profile, size_t top) {
    constexpr size_t callers_each = 3;
    std::vector<Row> rows;
    for (const size_t index : top_ranked(profile.functions, self_time, (top + 2) / 3)) {
        const analysis::Function& function = profile.functions[index];
        const std::vector<std::pair<size_t, analysis::Times>> callers(function.callers.begin(), function.callers.end());
        std::string name = short_name(function.name);
        for (const size_t caller : top_ranked(
                 callers, [](const auto& item) { return item.second.total; }, callers_each)) {
            rows.push_back({std::exchange(name, ""), format_share(callers[caller].second.total, function.times.total),
                            short_name(profile.functions[callers[caller].first].name)});
        }
    }
    if (rows.empty()) return;
    page.heading("Callers of the hottest functions");
    page.table({{"function"}, {"share", true}, {"called by"}}, rows);
}

void write_processes(Page& page, const Breakdown& profile, size_t top) {
    std::map<std::string, std::pair<std::set<uint32_t>, analysis::Times>> by_name;
    for (const analysis::Thread& thread : profile.threads) {
        auto& [pids, times] = by_name[thread.process];
        pids.insert(thread.pid);
        times.self += thread.times.self;
        times.wait += thread.times.wait;
    }
    if (by_name.size() < 2) return;
    const std::vector<std::pair<std::string, decltype(by_name)::mapped_type>> programs(by_name.begin(), by_name.end());
    std::vector<Row> rows;
    for (const size_t index : top_ranked(
             programs, [](const auto& item) { return item.second.second.self; }, top)) {
        const auto& [pids, times] = programs[index].second;
        rows.push_back({format_share(times.self, profile.processor_time), format_time(times.self),
                        format_time(times.wait), std::to_string(pids.size()), programs[index].first});
    }
    page.heading("Processes");
    page.table({{"share", true}, {"running", true}, {"waiting", true}, {"count", true}, {"name"}}, rows);
}

void write_threads(Page& page, const Breakdown& profile, size_t top) {
    const auto by_time = [](const auto& thread) { return std::pair(thread.times.self, thread.times.wait); };
    std::vector<Row> rows;
    for (const size_t index : top_ranked(profile.threads, by_time, top)) {
        const analysis::Thread& thread = profile.threads[index];
        rows.push_back({format_time(thread.times.self), format_time(thread.times.wait), std::to_string(thread.pid),
                        std::to_string(thread.tid), thread.name,
                        thread.hottest_function ? short_name(profile.functions[*thread.hottest_function].name) : ""});
    }
    if (rows.empty()) return;
    page.heading(profile.thread_count() > top
                     ? fmt::format("Threads, the busiest {} of {}", top, profile.thread_count())
                     : "Threads");
    page.table({{"running", true}, {"waiting", true}, {"pid", true}, {"tid", true}, {"name"}, {"hottest function"}},
               rows);
}

void write_samples(Page& page, const Breakdown& profile, size_t top) {
    write_functions(page, profile, top);
    write_lines(page, profile, top);
    write_call_tree(page, profile, &analysis::Times::total, 3 * top);
    write_callers(page, profile, top);
    write_call_tree(page, profile, &analysis::Times::wait, 2 * top);
    write_processes(page, profile, top);
    write_threads(page, profile, top);
}

}  // namespace

std::string overview(const Profile& profile) {
    if (profile.imported_experiments)
        return fmt::format("{} from a profile of Coz's, in {}",
                           counted(*profile.imported_experiments, "experiment", "experiments"),
                           time_or_zero(profile.duration));
    std::set<uint32_t> pids;
    for (const analysis::Thread& thread : profile.threads) {
        if (thread.is_selected) pids.insert(thread.pid);
    }
    const char* signal = sigabbrev_np(profile.signal);
    const std::string ending = profile.signal != 0 && signal != nullptr ? fmt::format("; ended by SIG{}", signal) : "";
    if (profile.coverage) return coverage_overview(*profile.coverage) + ending;
    const std::string times =
        profile.trace ? trace_overview(profile, *profile.trace)
                      : fmt::format("{} elapsed, {} of processor time, {} waiting", time_or_zero(profile.duration),
                                    time_or_zero(profile.processor_time), time_or_zero(profile.wait_time));
    return fmt::format("{}, in {}{}{}", times, counted(profile.thread_count(), "thread", "threads"),
                       pids.size() > 1 ? fmt::format(" of {} processes", pids.size()) : "", ending);
}

std::string text_report(const Profile& profile, Screen screen, size_t top) {
    Page page(screen);
    page.heading(fmt::format("fulcrum {}: {}", profile.mode, format_command(profile.command)));
    page.paragraph(
        "", overview(profile) + (profile.exit_status ? fmt::format("; exit status {}", *profile.exit_status) : ""));
    if (profile.filter.narrows()) page.paragraph("Only ", format_filter(profile.filter));
    if (!profile.warnings.empty()) page.line();
    write_warnings(page, profile);
    write_ranking(page, profile, top);
    if (profile.job && !profile.coverage) write_job(page, *profile.job, top);
    if (profile.trace) write_devices(page, *profile.trace, top);
    if (profile.trace) write_parallel(page, *profile.trace, top);
    write_events(page, profile.usage, top);
    if (profile.coverage) write_coverage(page, *profile.coverage, top);
    if (!profile.trace && !profile.coverage) write_samples(page, profile, top);
    if (profile.trace) write_trace(page, profile, *profile.trace, top);
    if (profile.trace && profile.trace->sampled) {
        page.heading(fmt::format("From {} samples of processor time, which include the probes'",
                                 profile.trace->sampled->samples));
        write_samples(page, *profile.trace->sampled, top);
    }
    write_metrics(page, profile.usage);
    return page.text();
}

std::string text_summary(const Profile& profile, Screen screen, const std::string& path) {
    constexpr size_t shown = 3;
    Page page(screen);
    const bool is_part = profile.job && profile.job->missing.empty() && profile.job->ranks.size() < profile.job->size;
    page.paragraph(
        "fulcrum: ",
        (is_part ? fmt::format("in {} of the {} ranks, ", profile.job->ranks.size(), profile.job->size) : "") +
            overview(profile));
    for (size_t i = 0; i < std::min(profile.causal.size(), shown); ++i)
        page.paragraph(fmt::format("  {}. ", i + 1), prediction(profile.causal[i]));
    std::vector<Row> rows;
    for (const size_t index :
         top_ranked(profile.functions, self_time, profile.causal.empty() && !profile.trace ? shown : 0)) {
        const analysis::Function& function = profile.functions[index];
        rows.push_back(
            {format_share(function.times.self, profile.processor_time), short_name(function.name), home_of(function)});
    }
    page.table({{"", true}, {""}, {""}}, rows);
    if (profile.trace) {
        write_hottest_calls(page, profile, shown);
        for (const auto& [name, device] : profile.trace->devices.all)
            page.paragraph("", judge_device(*profile.trace, name, device).first);
    }
    if (profile.coverage) write_most_missed(page, *profile.coverage, shown);
    write_warnings(page, profile);
    const std::string argument = path.starts_with("-") ? "./" + path : path;
    page.paragraph("Next: ", fmt::format("fulcrum report {0}, or fulcrum view {0}", format_command({argument})));
    return page.text();
}

}  // namespace fulcrum::present
