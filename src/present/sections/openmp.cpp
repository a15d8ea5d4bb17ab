// OpenMP's parallel regions, and how evenly their work was shared.
#include <fmt/format.h>

#include "present/sections/sections.h"

namespace fulcrum::present {

void add_openmp(const analysis::Profile& profile, size_t top, Report& report) {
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
    report.findings.push_back({"imbalance",
                               fmt::format("Sharing out the work of \"{}\" evenly would save up to {}.", worst.first,
                                           format_duration(imbalance(worst))),
                               "openmp",
                               {},
                               imbalance(worst)});
}

}  // namespace fulcrum::present
