// Why the slowest requests of an explained run were slow.
#include <fmt/format.h>

#include "present/sections/explain.h"

namespace fulcrum::present {

namespace {

using analysis::RequestPaths;

Rows<const RequestPaths::Row*> request_rows(const RequestPaths& paths) {
    Rows rows(all_of(paths.rows));
    rows.both("slow_seconds", "slow", Unit::duration, [](const RequestPaths::Row& row) { return row.slow.time; })
        .both("typical_seconds", "typical", Unit::duration, &RequestPaths::Row::typical);
    add_path_columns(rows, [](const RequestPaths::Row& row) -> const analysis::PathRow& { return row.slow; });
    return rows;
}

}  // namespace

void add_requests(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.explanation) return;
    const std::vector<RequestPaths>& requests = profile.explanation->requests;
    report.add(Rows(all_of(requests), "requests")
                   .data("name", Unit::text, &RequestPaths::name)
                   .data("count", Unit::count, &RequestPaths::count)
                   .data("slow_count", Unit::count, &RequestPaths::slow_count)
                   .data("slow_seconds", Unit::duration, &RequestPaths::slow)
                   .data("typical_seconds", Unit::duration, &RequestPaths::typical)
                   .data("path", Unit::table, request_rows));
    for (const RequestPaths& paths : requests) {
        auto rows = request_rows(paths);
        rows.show(fmt::format("The path of a request: {}", short_name(paths.name)), top,
                  [&](const RequestPaths::Row& row) {
                      return row.slow.time > paths.slow / 200 || row.typical > paths.typical / 200
                                 ? std::max(row.slow.time, row.typical)
                                 : 0;
                  });
        const std::string lead =
            fmt::format("The slowest {} of {} took {}{}, and a typical one {}.", format_count(paths.slow_count),
                        format_count(paths.count), format_duration(paths.slow),
                        paths.slow_count > 1 ? " on average" : "", format_duration(paths.typical));
        rows.section.before = {{lead}};
        report.add(rows);
        if (paths.rows.empty() || paths.slow < paths.typical + paths.typical / 4) continue;
        const RequestPaths::Row& most = paths.rows.front();
        const Nanos excess = saturating_sub(most.slow.time, most.typical);
        report.summary.insert(report.summary.begin(),
                              {"slow_requests",
                               fmt::format("{}: {} {} of the difference is in {}.", short_name(paths.name), lead,
                                           format_duration(excess), format_path_row(most.slow)),
                               "requests",
                               most.slow.place,
                               excess,
                               paths.slowest_began,
                               {.until = paths.slowest_ended}});
    }
}

}  // namespace fulcrum::present
