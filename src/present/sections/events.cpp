// Perf events, by function, line and region.
#include <fmt/format.h>

#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::EventCounts;

constexpr auto own_count = [](const auto& row) { return row.times.self; };
constexpr auto total_count = [](const auto& row) { return row.times.total; };

template <class Get>
auto share_in(const EventCounts& event, Get count) {
    return [=, all = event.sampled.processor_time](const auto& row) { return share_of(std::invoke(count, row), all); };
}

auto functions_of(const EventCounts& event) {
    using analysis::Function;
    return Rows(largest_of(event.sampled.functions,
                           [](const Function& one) { return std::pair(one.times.self, one.times.total); }))
        .shown("self", Unit::percent, share_in(event, own_count))
        .shown("count", Unit::count, own_count)
        .shown("total", Unit::percent, share_in(event, total_count))
        .both("name", "function", Unit::function, &Function::name)
        .shown("where", Unit::text, home_of)
        .data("module", Unit::text, &Function::module)
        .data("file", Unit::text, &Function::file)
        .data("line", Unit::number, &Function::line)
        .data("self", Unit::count, own_count)
        .data("total", Unit::count, total_count);
}

auto line_table(const EventCounts& event) {
    using analysis::Line;
    return Rows(largest_of(event.sampled.lines, [](const Line& line) { return std::max(line.own, line.times.self); }))
        .data("file", Unit::text, &Line::file)
        .data("line", Unit::number, &Line::line)
        .data("self", Unit::count, own_count)
        .shown("own", Unit::percent, share_in(event, &Line::own))
        .both("own", "count", Unit::count, &Line::own)
        .data("total", Unit::count, total_count)
        .shown("line", Unit::text, [](const Line& line) { return link_to(line.file, line.line); })
        .shown("source", Unit::text, [](const Line& line) { return stripped(line.source); });
}

constexpr auto count_in_region = [](const auto& region) { return region.second; };

auto regions_of(const EventCounts& event) {
    return Rows(all_of(event.by_region))
        .shown("total", Unit::percent, share_in(event, count_in_region))
        .shown("count", Unit::count, count_in_region)
        .both("name", "region", Unit::text, key_of_entry)
        .data("total", Unit::count, count_in_region);
}

}  // namespace

void add_events(const analysis::Profile& profile, size_t top, Report& report) {
    if (profile.usage.events.empty()) return;
    report.add(Rows(all_of(profile.usage.events), "events")
                   .data("name", Unit::text, &EventCounts::name)
                   .data("count", Unit::count, &EventCounts::count)
                   .data("sampled", Unit::count, [](const EventCounts& event) { return event.sampled.processor_time; })
                   .data("functions", Unit::table, functions_of)
                   .data("lines", Unit::table, [](const EventCounts& event) { return line_table(event); })
                   .data("regions", Unit::table, regions_of));
    const size_t most = (top + 1) / 2;
    for (const EventCounts& event : profile.usage.events) {
        report.add(functions_of(event).show(
            fmt::format("{}: {} in the whole run", event.name, format_count(event.count)), most));
        if (report.sections.back().rows == 0) report.sections.back().before = {{"None of them was sampled."}};
        report.add(line_table(event).show("", (most + 1) / 2, &analysis::Line::own));
        report.add(regions_of(event).show("", most, count_in_region));
    }
}

}  // namespace fulcrum::present
