#include "present/trace_text.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"
#include "present/call_tree_text.h"
#include "present/format.h"
#include "present/resource_text.h"

namespace fulcrum::present {
namespace {

using analysis::Breakdown;
using analysis::Function;
using analysis::Profile;
using analysis::top_ranked;
using analysis::Trace;

constexpr auto by_self_time = [](const Function& function) {
    return std::pair(function.times.self, function.times.calls);
};

// A region has no module, and its name is the user's own text.
std::string shown_name(const Function& function) {
    return !function.module.empty()          ? short_name(function.name)
           : stripped(function.name).empty() ? "(no name)"
                                             : function.name;
}

std::string marked_name(const Function& function) { return (function.is_partial() ? "*" : "") + shown_name(function); }

void write_durations(Page& page, const Breakdown& rows, const std::string& title, bool of_regions, size_t top) {
    std::vector<Row> table;
    bool any_partial = false;
    bool any_untimed = false;
    const auto by_total = [](const Function& region) { return std::pair(region.times.total, region.times.calls); };
    for (const size_t index :
         of_regions ? top_ranked(rows.functions, by_total, top) : top_ranked(rows.functions, by_self_time, top)) {
        const Function& function = rows.functions[index];
        const auto if_timed = [&](Nanos time) { return function.durations.count != 0 ? format_duration(time) : "-"; };
        table.push_back({format_duration(function.times.self), format_duration(function.times.total),
                         format_count(function.times.calls), if_timed(function.durations.mean),
                         if_timed(function.durations.median), if_timed(function.durations.p99), marked_name(function),
                         home_of(function)});
        any_partial = any_partial || function.is_partial();
        any_untimed = any_untimed || function.durations.count == 0;
    }
    if (table.empty()) return;
    page.heading(title);
    page.table({{"self", true},
                {"total", true},
                {"calls", true},
                {"mean", true, true},
                {"median", true},
                {"99%", true, true},
                {of_regions ? "region" : "function"},
                {of_regions ? "" : "where"}},
               table);
    if (any_partial) page.paragraph("  * ", "Partial: it was throttled, or some calls ended unseen in a tail call.");
    if (any_untimed) page.paragraph("  - ", "No call was seen both to begin and to end.");
}

std::string text_of(const std::vector<analysis::Annotation>& annotations) {
    std::vector<std::string> parts;
    parts.reserve(annotations.size());
    for (const analysis::Annotation& annotation : annotations)
        parts.push_back(std::visit([&](const auto& value) { return fmt::format("{}={}", annotation.name, value); },
                                   annotation.value));
    return fmt::format("{}", fmt::join(parts, " "));
}

// By how far they stand out, since the one call of main is always the longest. One with annotations counts whole.
void write_slowest(Page& page, const Profile& profile, const Breakdown& rows, bool of_regions, size_t top) {
    constexpr size_t most_of_one = 2;
    std::vector<std::pair<const Function*, const analysis::SlowCall*>> calls;
    for (const Function& function : rows.functions) {
        const std::vector<analysis::SlowCall>& slowest = function.durations.slowest;
        for (size_t i = 0; i < std::min(slowest.size(), of_regions ? top : most_of_one); ++i)
            calls.emplace_back(&function, &slowest[i]);
    }
    std::vector<Row> table;
    const auto excess = [](const auto& call) {
        return call.second->annotations.empty() ? saturating_sub(call.second->duration, call.first->durations.median)
                                                : call.second->duration;
    };
    for (const size_t index : top_ranked(calls, excess, top)) {
        const auto& [function, call] = calls[index];
        table.push_back({format_duration(call->duration), format_duration(function->durations.median),
                         fmt::format("{:.6f} s", to_seconds(call->began)), format_thread(profile.threads[call->thread]),
                         shown_name(*function), text_of(call->annotations)});
    }
    if (table.empty()) return;
    page.heading(of_regions ? "Slowest regions" : "Slowest calls, against their function's median");
    page.table({{"took", true}, {"median", true}, {"at", true}, {"thread"}, {of_regions ? "region" : "function"}, {""}},
               table);
}

void write_notes(Page& page, const Trace& trace, size_t top) {
    std::vector<Row> rows;
    const auto number = [](double value) { return fmt::format("{:.12g}", value); };
    for (const auto& [name, counter] : trace.counters) {
        if (rows.size() < top)
            rows.push_back({format_count(counter.count), number(counter.least),
                            number(counter.sum / static_cast<double>(counter.count)), number(counter.most),
                            number(counter.last), name});
    }
    if (!rows.empty()) {
        page.heading(format_title("Counters", trace.counters.size(), top));
        page.table({{"values", true}, {"least", true}, {"mean", true}, {"most", true}, {"last", true}, {"counter"}},
                   std::exchange(rows, {}));
    }
    for (const auto& [name, marks] : trace.marks) {
        if (rows.size() < top)
            rows.push_back({format_count(marks.count), fmt::format("{:.6f} s", to_seconds(marks.first)),
                            fmt::format("{:.6f} s", to_seconds(marks.last)), name});
    }
    if (rows.empty()) return;
    page.heading(format_title("Marks", trace.marks.size(), top));
    page.table({{"count", true}, {"first", true}, {"last", true}, {"mark"}}, rows);
}

std::string history_of(const Profile& profile, const analysis::Life& life) {
    const std::string creator = life.creator ? std::to_string(profile.threads[*life.creator].tid) : "";
    std::vector<std::string> parts;
    if (life.creator && life.birth != wire::Birth::exec)
        parts.push_back((life.birth == wire::Birth::fork ? "forked by " : "created by ") + creator);
    if (!life.program.empty()) parts.push_back("ran " + life.program);
    if (life.joiner) parts.push_back(fmt::format("joined by {}", profile.threads[*life.joiner].tid));
    return fmt::format("{}", fmt::join(parts, ", "));
}

void write_threads(Page& page, const Profile& profile, const Trace& trace, size_t top) {
    std::vector<Row> rows;
    const auto moment = [](std::optional<Nanos> time) {
        return time ? fmt::format("{:.3f} s", to_seconds(*time)) : "-";
    };
    for (const size_t index : top_ranked(
             profile.threads, [](const auto& thread) { return thread.is_selected ? thread.times.total + 1 : 0; },
             top)) {
        const analysis::Thread& thread = profile.threads[index];
        const analysis::Life life = trace.lives.contains(index) ? trace.lives.at(index) : analysis::Life{};
        rows.push_back({format_duration(thread.times.total), format_count(thread.times.calls), moment(life.began),
                        moment(life.ended), std::to_string(thread.pid), std::to_string(thread.tid), thread.name,
                        history_of(profile, life)});
    }
    if (rows.empty()) return;
    page.heading(format_title("Threads", profile.thread_count(), top));
    page.table({{"in calls", true},
                {"calls", true},
                {"from", true, true},
                {"to", true, true},
                {"pid", true},
                {"tid", true},
                {"name"},
                {""}},
               rows);
}

}  // namespace

std::string trace_overview(const Profile& profile, const Trace& trace) {
    return fmt::format("{} elapsed, {} {}", format_duration(profile.duration), format_count(trace.calls),
                       trace.calls == 1 ? "call" : "calls");
}

void write_hottest_calls(Page& page, const Profile& profile, size_t top) {
    std::vector<Row> rows;
    for (const size_t index : top_ranked(profile.functions, by_self_time, top)) {
        const Function& function = profile.functions[index];
        rows.push_back({format_duration(function.times.self), "in " + format_count(function.times.calls),
                        marked_name(function), home_of(function)});
    }
    page.table({{"", true}, {""}, {""}, {""}}, rows);
}

void write_trace(Page& page, const Profile& profile, const Trace& trace, size_t top) {
    write_durations(page, trace.regions, "Regions", true, top);
    write_slowest(page, profile, trace.regions, true, (top + 1) / 2);
    write_durations(page, profile, "Functions, by elapsed time of their own", false, top);
    if (trace.calls != 0)
        page.paragraph("  ", fmt::format("A probe cost {:.0f} ns. The profiler's {} is taken out of these times.",
                                         trace.probe_nanoseconds, format_duration(trace.overhead)));
    write_slowest(page, profile, profile, false, (top + 1) / 2);
    write_call_tree(page, profile, &analysis::Times::total, 3 * top);
    write_resources(page, profile, trace, top);
    write_notes(page, trace, top);
    write_threads(page, profile, trace, top);
}

}  // namespace fulcrum::present
