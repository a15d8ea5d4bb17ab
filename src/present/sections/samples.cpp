// Processor time and waiting time, by function, line, call path, process and thread.
#include <fmt/format.h>

#include "base/source_paths.h"
#include "present/sections/columns.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Breakdown;
using analysis::Function;
using analysis::Line;
using analysis::Thread;

constexpr auto self_time = [](const auto& row) { return row.times.self; };

void add_hottest_functions(const Breakdown& sampled, const std::string& prefix, size_t top, Report& report) {
    report.add(function_rows(sampled, Measure::samples, prefix + "functions")
                   .shown("self", Unit::percent,
                          [&](const Function& one) { return share_of(one.times.self, sampled.processor_time); })
                   .shown("time", Unit::time, self_time)
                   .shown("total", Unit::percent,
                          [&](const Function& one) { return share_of(one.times.total, sampled.processor_time); })
                   .shown("function", Unit::function, &Function::name)
                   .shown("where", Unit::text, home_of)
                   .show("Hottest functions", top, self_time));
}

void add_hottest_lines(const Breakdown& sampled, const std::string& prefix, size_t top, Report& report) {
    // A line of std::vector is of little use to someone who can change only their own.
    Nanos all_own = 0;
    for (const Line& line : sampled.lines) all_own += line.own;
    const bool shows_own = all_own > sampled.processor_time / 4;
    // Where little of the code has lines, the hottest of those are not hot.
    const auto time_of = [=, least = sampled.processor_time / 200](const Line& line) {
        if (shows_own) return line.own;
        return line.times.self >= least ? line.times.self : 0;
    };
    Rows rows(largest_of(sampled.lines, by_cost), prefix + "lines");
    rows.shown(shows_own ? "own" : "self", Unit::percent,
               [=, &sampled](const Line& line) { return share_of(time_of(line), sampled.processor_time); })
        .shown("total", Unit::percent,
               [&](const Line& line) { return share_of(line.times.total, sampled.processor_time); })
        .shown("line", Unit::text, [](const Line& line) { return link_to(line.file, line.line); })
        .data("file", Unit::text, &Line::file)
        .data("line", Unit::number, &Line::line)
        .both("function", "function", Unit::function,
              [&](const Line& line) { return sampled.functions[line.function].name; })
        .data("source", Unit::text, &Line::source)
        .shown("source", Unit::text, [](const Line& line) { return stripped(line.source); })
        .data("own_seconds", Unit::time, &Line::own);
    add_times(rows, Measure::samples);
    report.add(
        rows.show(shows_own ? "Hottest lines, with the library code that they call" : "Hottest lines", top, time_of));
}

void add_hottest_callers(const Breakdown& sampled, size_t top, Report& report) {
    struct Caller {
        std::string callee;
        std::optional<double> share;
        std::string name;
    };
    constexpr size_t callers_each = 3;
    std::vector<Caller> callers;
    for (const Function* function : largest_of(sampled.functions, self_time, (top + 2) / 3)) {
        std::string name = function->name;
        for (const auto* caller : largest_of(
                 function->callers, [](const auto& one) { return one.second.total; }, callers_each))
            callers.push_back({std::exchange(name, ""), share_of(caller->second.total, function->times.total),
                               sampled.functions[caller->first].name});
    }
    report.add(Rows(std::move(callers))
                   .shown("function", Unit::function, &Caller::callee)
                   .shown("share", Unit::percent, &Caller::share)
                   .shown("called by", Unit::function, &Caller::name)
                   .show("Callers of the hottest functions"));
}

void add_processes(const Breakdown& sampled, size_t top, Report& report) {
    struct Program {
        std::string name;
        std::set<uint32_t> pids;
        analysis::Times times;
    };
    std::map<std::string, size_t> indexes;
    std::vector<Program> programs;
    for (const Thread& thread : sampled.threads) {
        const auto [entry, added] = indexes.try_emplace(thread.process, programs.size());
        Program& program = added ? programs.emplace_back(Program{thread.process}) : programs[entry->second];
        program.pids.insert(thread.pid);
        program.times.self += thread.times.self;
        program.times.wait += thread.times.wait;
    }
    if (programs.size() < 2) return;
    report.add(Rows(std::move(programs))
                   .shown("share", Unit::percent,
                          [&](const Program& one) { return share_of(one.times.self, sampled.processor_time); })
                   .shown("running", Unit::time, self_time)
                   .shown("waiting", Unit::time, [](const Program& one) { return one.times.wait; })
                   .shown("count", Unit::number, [](const Program& one) { return one.pids.size(); })
                   .shown("name", Unit::text, &Program::name)
                   .show("Processes", top, self_time));
}

void add_sampled_threads(const Breakdown& sampled, const std::string& prefix, size_t top, Report& report) {
    const auto hottest = [&](const Thread& one) {
        return one.hottest_function ? sampled.functions[*one.hottest_function].name : "";
    };
    const size_t count = sampled.thread_count();
    report.add(thread_rows(sampled, Measure::samples, prefix + "threads")
                   .shown("running", Unit::time, self_time)
                   .shown("waiting", Unit::time, [](const Thread& one) { return one.times.stalled; })
                   .shown(
                       "idle", Unit::time, [](const Thread& one) { return one.times.wait - one.times.stalled; },
                       Style::unless_zero)
                   .shown("hottest function", Unit::function, hottest)
                   .show(count > top ? fmt::format("Threads, the busiest {} of {}", top, count) : "Threads", top));
}

analysis::CodePlace place_of_line(const Breakdown& sampled, const Line& line) {
    return {sampled.functions[line.function].name, line.file, line.line};
}

// The innermost of the user's own lines that has most of it.
Conclusion longest_wait(const Breakdown& sampled) {
    constexpr size_t most_steps = 100;
    const std::string lead =
        fmt::format("Threads waited for {}, against {} of running", format_duration(sampled.call_tree[0].times.stalled),
                    format_duration(sampled.processor_time));
    Nanos ready = 0;
    for (const Thread& thread : sampled.threads) ready += thread.ready;
    // No line is to blame for that.
    if (ready > sampled.call_tree[0].times.stalled / 2) {
        return {"waiting",
                fmt::format("{}: {} of that for a free processor. Give them more, or run less beside them.", lead,
                            format_duration(ready)),
                "threads",
                {},
                ready};
    }
    const auto lines =
        largest_of(sampled.lines, [](const Line& line) { return is_users_source(line.file) ? line.times.stalled : 0; });
    if (lines.empty()) return {"waiting", lead + ".", "call_tree", {}, sampled.call_tree[0].times.stalled};
    const Line* found = lines[0];
    for (size_t step = 0; step < std::min(lines.size(), most_steps); ++step) {
        const auto inner = std::ranges::find_if(lines, [&](const Line* line) {
            return line->times.stalled > found->times.stalled / 2 && line->times.stalled <= found->times.stalled &&
                   sampled.functions[line->function].callers.contains(found->function);
        });
        if (inner != lines.end()) found = *inner;
    }
    const analysis::CodePlace place = place_of_line(sampled, *found);
    return {"waiting",
            fmt::format("{}: {} of that at {} in {}.", lead, format_duration(found->times.stalled),
                        format_place(place.file, place.line), short_name(place.function)),
            "lines", place, found->times.stalled};
}

void find_hot_code(const Breakdown& sampled, Nanos elapsed, bool is_kernel_divided, std::vector<Conclusion>& summary) {
    constexpr uint64_t fewest_samples = 20;
    const Nanos all = sampled.processor_time;
    const bool mostly_waits = all < elapsed / 4 && sampled.call_tree[0].times.stalled > elapsed / 2;
    if (mostly_waits) summary.push_back(longest_wait(sampled));
    if (sampled.samples < fewest_samples) return;

    const auto kernel = std::ranges::find(sampled.functions, "[kernel]", &Function::name);
    if (kernel != sampled.functions.end() && kernel->times.self > all / 2) {
        summary.push_back({"kernel",
                           fmt::format("The kernel takes {} of the processor time, in system calls and page faults.{}",
                                       format_share(kernel->times.self, all),
                                       is_kernel_divided ? " Their table shows which, and from where." : ""),
                           is_kernel_divided ? "kernel" : "functions",
                           {},
                           kernel->times.self,
                           {},
                           {kernel->name}});
    }
    // Code with under a hundredth of the time is no place to begin, and OpenMP's own is waiting.
    const auto own_time = [=](const Function& one) {
        return one.name.starts_with("[") || is_openmp_library(one.module) || one.times.self < all / 100
                   ? 0
                   : one.times.self;
    };
    for (const Function* hottest : largest_of(sampled.functions, own_time, 1)) {
        const char* wording = mostly_waits ? "While they run, {} takes {} of the processor time."
                                           : "Look at {} first: its own code takes {} of the processor time.";
        summary.push_back(
            {"hot_function",
             fmt::format(fmt::runtime(wording), short_name(hottest->name), format_share(hottest->times.self, all)),
             "functions", place_of(*hottest), hottest->times.self});
    }
    for (const Line* line : largest_of(
             sampled.lines, [=](const Line& one) { return one.own >= all / 20 ? one.own : 0; }, 1)) {
        const analysis::CodePlace place = place_of_line(sampled, *line);
        summary.push_back(
            {"hot_line",
             fmt::format("Of your own lines, {} in {} takes the most: {}, with the library code that it calls.",
                         format_place(place.file, place.line), short_name(place.function),
                         format_share(line->own, all)),
             "lines", place, line->own});
    }
    if (!mostly_waits && sampled.call_tree[0].times.stalled > all / 4) summary.push_back(longest_wait(sampled));
}

}  // namespace

void add_samples(const analysis::Profile& profile, size_t top, Report& report) {
    if (profile.coverage || (profile.trace && !profile.trace->sampled)) return;
    const Breakdown& sampled = breakdown_of(profile, analysis::TimeKind::processor);
    const std::string prefix = profile.trace ? "sampled." : "";
    Record counts(profile.trace ? "sampled" : "");
    if (profile.trace) {
        counts.section.title = "Samples";
        counts.section.before = {
            {fmt::format("From {} samples of processor time, which include the probes'.", sampled.samples)}};
    }
    report.add(counts.add("samples", Unit::count, sampled.samples));
    add_hottest_functions(sampled, prefix, top, report);
    add_hottest_lines(sampled, prefix, top, report);
    add_tree_as_data(sampled, Measure::samples, prefix + "call_tree", report);
    add_tree_for_readers(sampled, Measure::samples, &analysis::Times::total, 3 * top, report);
    add_hottest_callers(sampled, top, report);
    add_tree_for_readers(sampled, Measure::samples, &analysis::Times::stalled, 2 * top, report);
    add_processes(sampled, top, report);
    add_sampled_threads(sampled, prefix, top, report);
    if (!profile.trace && profile.causal.empty() && !profile.explanation)
        find_hot_code(sampled, profile.duration, !profile.causes.kernel_entries.empty(), report.summary);
}

}  // namespace fulcrum::present
