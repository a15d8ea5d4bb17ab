#include "present/report/report.h"

#include <fmt/format.h>

#include <cstring>

#include "present/sections/coverage.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Profile;

std::string counted(size_t count, std::string_view one) {
    return fmt::format("{} {}{}", format_count(count), one, count == 1 ? "" : "s");
}

std::string time_or_zero(Nanos time) { return time != 0 ? format_time(time) : "0 s"; }

void add_run(const Profile& profile, Report& report) {
    report.add(Record("")
                   .add("mode", Unit::text, profile.mode)
                   .add("command", Unit::table, plain_list(profile.command, Unit::text))
                   .add("exit", Unit::number, profile.exit_status)
                   .add("seconds", Unit::duration, profile.duration)
                   .add("complete", Unit::text, profile.complete)
                   .add("lost_events", Unit::count, profile.lost_events)
                   .add("warnings", Unit::table, plain_list(profile.warnings, Unit::text)));
}

void add_summary(const Profile& profile, Report& report) {
    std::vector<Conclusion>& summary = report.summary;
    if (summary.empty() && !profile.coverage) {
        summary.push_back({"too_little",
                           "This recording has too little in it to say what to optimise. Give the program more work, "
                           "and see the warnings."});
    } else if (profile.threads.size() > 1 && profile.mode != "causal" && profile.mode != "explain") {
        summary.push_back({"advice",
                           "With several threads, the hottest code may not be what sets the pace. fulcrum explain "
                           "shows what does, and fulcrum causal measures what each change would gain."});
    }
    report.add(Rows(summary, "summary")
                   .data("kind", Unit::text, &Conclusion::kind)
                   .data("text", Unit::text, &Conclusion::text)
                   .data("section", Unit::text, &Conclusion::section)
                   .data("function", Unit::text, [](const Conclusion& one) { return one.place.function; })
                   .data("file", Unit::text, [](const Conclusion& one) { return one.place.file; })
                   .data("line", Unit::number, [](const Conclusion& one) { return one.place.line; })
                   .data("seconds", Unit::duration, &Conclusion::at_stake)
                   .data("start_seconds", Unit::moment, &Conclusion::moment));
}

}  // namespace

const Section& Report::section(const std::string& key) const {
    return sections.at(std::ranges::find(sections, key, &Section::key) - sections.begin());
}

std::string overview_of(const Profile& profile) {
    if (profile.imported_experiments)
        return fmt::format("{} from a profile of Coz's, in {}", counted(*profile.imported_experiments, "experiment"),
                           time_or_zero(profile.duration));
    std::set<uint32_t> pids;
    for (const analysis::Thread& thread : profile.threads) {
        if (thread.is_selected) pids.insert(thread.pid);
    }
    const char* signal = sigabbrev_np(profile.signal);
    const std::string ending = profile.signal != 0 && signal != nullptr ? fmt::format("; ended by SIG{}", signal) : "";
    if (profile.coverage) return coverage_overview(*profile.coverage) + ending;
    const std::string times =
        profile.trace
            ? fmt::format("{} elapsed, {}", format_duration(profile.duration), counted(profile.trace->calls, "call"))
            : fmt::format("{} elapsed, {} of processor time, {} waiting", time_or_zero(profile.duration),
                          time_or_zero(profile.processor_time), time_or_zero(profile.wait_time));
    return fmt::format("{}, in {}{}{}", times, counted(profile.thread_count(), "thread"),
                       pids.size() > 1 ? fmt::format(" of {} processes", pids.size()) : "", ending);
}

Report report_on(const Profile& profile, size_t top) {
    Report report = {fmt::format("fulcrum {}: {}", profile.mode, format_command(profile.command)),
                     {overview_of(profile)},
                     profile.warnings};
    if (profile.exit_status) report.overview[0] += fmt::format("; exit status {}", *profile.exit_status);
    if (profile.filter.narrows()) report.overview.push_back("Only " + format_filter(profile.filter));
    add_run(profile, report);
#define FULCRUM_CALL(name) name(profile, top, report);
    FULCRUM_SECTIONS(FULCRUM_CALL)
#undef FULCRUM_CALL
    add_summary(profile, report);
    return report;
}

}  // namespace fulcrum::present
