// OpenMP's parallel regions, and how evenly their work was shared.
#include <fmt/format.h>

#include "present/sections/sections.h"

namespace fulcrum::present {

static void add_team_times(const analysis::TeamTimes& times, Report& report) {
    const Nanos all = times.serial + times.working + times.spinning + times.waiting;
    Record record("openmp_time");
    record.section.title = "OpenMP threads' time";
    record.section.before = {
        {fmt::format("Serial {} ({}), working {} ({}), spinning {} ({}), waiting {} ({}).", format_time(times.serial),
                     format_share(times.serial, all), format_time(times.working), format_share(times.working, all),
                     format_time(times.spinning), format_share(times.spinning, all), format_time(times.waiting),
                     format_share(times.waiting, all))}};
    report.add(record.add("serial_seconds", Unit::time, times.serial)
                   .add("working_seconds", Unit::time, times.working)
                   .add("spinning_seconds", Unit::time, times.spinning)
                   .add("waiting_seconds", Unit::time, times.waiting));
}

void add_openmp(const analysis::Profile& profile, size_t top, Report& report) {
    if (profile.causes.openmp) add_team_times(*profile.causes.openmp, report);
    if (!profile.trace || profile.trace->parallel.empty()) return;
    const auto& regions = profile.trace->parallel;
    const auto time = [](const auto& region) { return region.second.runs.time; };
    const auto imbalance = [](const auto& region) { return region.second.imbalance(); };
    const auto busiest = [](const auto& region) {
        return std::ranges::max_element(region.second.excess_by_thread, {},
                                        [](const auto& entry) { return entry.second; })
            ->first;
    };
    report.add(
        Rows(all_of(regions), "openmp")
            .both("name", "region", Unit::text, key_of_entry)
            .both("runs", "runs", Unit::count, [](const auto& region) { return region.second.runs.count; })
            .both("seconds", "time", Unit::duration, time, Style::leads)
            .both("threads", "threads", Unit::count, [](const auto& region) { return region.second.threads; })
            .data("work_seconds", Unit::duration, [](const auto& region) { return region.second.work; })
            .both("imbalance", "imbalance", Unit::percent,
                  [=](const auto& region) { return share_of(imbalance(region), region.second.most_work).value_or(0); })
            .both("imbalance_seconds", "to gain", Unit::duration, imbalance)
            .both("busiest_thread", "busiest", Unit::number, busiest, Style::spare)
            .show(format_title("OpenMP parallel regions", regions.size(), top), top, time));

    const auto& worst = *std::ranges::max_element(regions, {}, imbalance);
    if (imbalance(worst) <= profile.duration / 20) return;
    report.summary.push_back({"imbalance",
                              fmt::format("Sharing out the work of \"{}\" evenly would save up to {}.", worst.first,
                                          format_duration(imbalance(worst))),
                              "openmp",
                              {},
                              imbalance(worst),
                              {},
                              {worst.first}});
}

}  // namespace fulcrum::present
