// Allocations, what was never freed, and the placement of memory.
#include <fmt/format.h>

#include "present/sections/columns.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Memory;
using analysis::Trace;

constexpr auto live_bytes = [](const auto& entry) { return entry.second.live_bytes; };
constexpr auto live_blocks = [](const auto& entry) { return entry.second.live_count; };

void add_allocation_sites(const Trace& trace, const Memory& memory, size_t top, Report& report) {
    const auto peak = [](const auto& entry) { return entry.second.peak; };
    const auto count = [](const auto& entry) { return entry.second.count; };
    Rows rows(largest_of(memory.by_site, [](const auto& entry) { return entry.second.peak + 1; }), "memory.sites");
    add_site(rows, trace, key_of_entry);
    rows.both("allocations", "calls", Unit::count, count)
        .both("bytes", "in all", Unit::bytes, [](const auto& entry) { return entry.second.bytes; })
        .both("peak_bytes", "peak", Unit::bytes, peak, Style::leads)
        .data("leaked_blocks", Unit::count, live_blocks)
        .data("leaked_bytes", Unit::bytes, live_bytes)
        .shown("allocated by", Unit::text, [&](const auto& entry) { return link_to(trace.sites[entry.first]); });

    const std::vector<size_t> most_called = rows.show("", (top + 1) / 2, count).section.shown_rows;
    std::vector<size_t>& shown =
        rows.show("Memory, by the highest use and then by the most calls", (top + 1) / 2, peak).section.shown_rows;
    for (const size_t row : most_called) {
        if (std::ranges::count(shown, row) == 0) shown.push_back(row);
    }
    const analysis::Allocations& all = memory.all;
    rows.section.before = {
        {fmt::format("{} allocations of {} in all. At most {} was in use at once, and {} in {} blocks was never freed.",
                     format_count(all.count), format_bytes(all.bytes), format_bytes(all.peak),
                     format_bytes(all.live_bytes), format_count(all.live_count))}};
    report.add(rows);
}

void add_leaks(const Trace& trace, const Memory& memory, size_t top, Report& report) {
    size_t users = 0;
    uint64_t others_bytes = 0;
    for (const auto& [site, left] : memory.leaks) {
        users += trace.sites[site].is_users ? 1 : 0;
        others_bytes += trace.sites[site].is_users ? 0 : left.live_bytes;
    }
    Rows rows(all_of(memory.leaks), "memory.leaks");
    add_site(rows, trace, key_of_entry);
    if (others_bytes != 0)
        rows.section.before = {
            {format_bytes(others_bytes) + " has none of your code on the stack, such as libraries' own buffers."}};
    report.add(rows.both("leaked_blocks", "blocks", Unit::count, live_blocks)
                   .both("leaked_bytes", "size", Unit::bytes, live_bytes, Style::leads)
                   .shown(
                       "allocated by", Unit::text, [&](const auto& entry) { return link_to(trace.sites[entry.first]); },
                       Style::wraps)
                   .show(format_title("Never freed", users, top), top, [&](const auto& entry) {
                       return trace.sites[entry.first].is_users ? entry.second.live_bytes : 0;
                   }));
}

void add_placements(const Trace& trace, const Memory& memory, size_t top, Report& report) {
    using analysis::CallUse;
    report.add(call_use_rows(trace, all_of(memory.placements), "memory.placements")
                   .shown("time", Unit::duration, [](const CallUse& use) { return use.calls.time; })
                   .shown("calls", Unit::count, [](const CallUse& use) { return use.calls.count; })
                   .shown("size", Unit::bytes, &CallUse::bytes)
                   .shown("failed", Unit::count, &CallUse::failures, Style::unless_zero)
                   .shown("call", Unit::text, &CallUse::call)
                   .shown("by", Unit::text, [&](const CallUse& use) { return link_to(trace.sites[use.site]); })
                   .show("NUMA placement", top, [](const CallUse& use) { return use.calls.time + 1; }));
}

}  // namespace

void add_memory(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.trace || !profile.trace->memory) return;
    const Memory& memory = *profile.trace->memory;
    report.add(Record("memory")
                   .add("allocations", Unit::count, memory.all.count)
                   .add("bytes", Unit::bytes, memory.all.bytes)
                   .add("peak_bytes", Unit::bytes, memory.all.peak)
                   .add("leaked_blocks", Unit::count, memory.all.live_count)
                   .add("leaked_bytes", Unit::bytes, memory.all.live_bytes));
    add_allocation_sites(*profile.trace, memory, top, report);
    add_leaks(*profile.trace, memory, (top + 1) / 2, report);
    add_placements(*profile.trace, memory, top, report);
}

}  // namespace fulcrum::present
