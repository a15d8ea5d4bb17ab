#include "present/resource_text.h"

#include <fmt/core.h>

#include <set>

#include "present/format.h"

namespace fulcrum::present {
namespace {

using analysis::Lock;
using analysis::Profile;
using analysis::top_ranked;
using analysis::Trace;

std::string text_of(const analysis::CodePlace& place) {
    return short_name(place.function) + (place.file.empty() ? "" : " (" + format_place(place.file, place.line) + ")");
}

std::string text_of(const analysis::Site& site, size_t depth = SIZE_MAX) {
    std::string text = site.places.empty() ? "an unknown place" : text_of(site.places[0]);
    for (size_t i = 1; i < std::min(site.places.size(), depth); ++i) text += " from " + text_of(site.places[i]);
    return text;
}

// The entries of a map with the largest keys, which are not zero.
template <class Map, class Key>
auto largest(const Map& map, Key key, size_t count) {
    const std::vector<std::pair<typename Map::key_type, typename Map::mapped_type>> entries(map.begin(), map.end());
    std::remove_const_t<decltype(entries)> kept;
    for (const size_t index : top_ranked(
             entries, [&](const auto& entry) { return key(entry.second); }, count))
        kept.push_back(entries[index]);
    return kept;
}

void write_lock(Page& page, const Profile& profile, const Trace& trace, const Lock& lock, size_t rank) {
    constexpr size_t shown = 2;
    const auto by_time = [](const analysis::Tally& tally) { return tally.time; };
    const auto detail = [&](Nanos time, const std::string& text) {
        page.paragraph(fmt::format("{:>14}  ", format_duration(time)), text);
    };
    page.paragraph(fmt::format("{:>3}. ", rank),
                   fmt::format("{} {}: {} of waiting, in {} of {} uses, the longest {}{}{}", name_of(lock.kind),
                               lock.name.empty() ? fmt::format("{:#x}", lock.address) : short_name(lock.name),
                               format_duration(lock.waits.time), format_count(lock.waits.count),
                               format_count(std::max(lock.uses, lock.waits.count)), format_duration(lock.longest_wait),
                               wire::is_held(lock.kind) ? "; held for " + format_duration(lock.held) : "",
                               lock.unfinished_waits != 0
                                   ? fmt::format("; {} never got past it while recording", lock.unfinished_waits)
                                   : ""));
    for (const auto& [site, holder] : largest(
             lock.holders, [](const Lock::Holder& one) { return one.blocking; }, shown + 1)) {
        detail(holder.blocking, holder.held.count == 0
                                    ? "held by another process, or by the waiter itself"
                                    : fmt::format("held by {}, for {} in all", text_of(trace.sites[site]),
                                                  format_duration(holder.held.time)));
    }
    for (const auto& [site, tally] : largest(lock.wakers, by_time, shown))
        detail(tally.time,
               (lock.kind == wire::Subject::barrier ? "last to come was " : "ended by ") + text_of(trace.sites[site]));
    for (const auto& [site, tally] : largest(lock.waiters, by_time, shown))
        detail(tally.time, "waited in " + text_of(trace.sites[site]));
    for (const auto& [threads, tally] : largest(lock.wakes, by_time, shown)) {
        detail(tally.time, fmt::format("{} woke {}, {} {}", format_thread(profile.threads[threads.first]),
                                       format_thread(profile.threads[threads.second]), format_count(tally.count),
                                       tally.count == 1 ? "time" : "times"));
    }
}

// Idle workers wait on conditions for most of a run, which must not hide a lock that holds up real work.
void write_locks(Page& page, const Profile& profile, const Trace& trace, const std::vector<Lock>& locks, size_t top) {
    for (const bool held : {true, false}) {
        const auto order = top_ranked(
            locks, [&](const Lock& lock) { return wire::is_held(lock.kind) == held ? lock.waits.time : 0; }, top);
        if (order.empty() && !held) return;
        page.heading(held ? "Most contended locks" : "Waits for other threads");
        if (order.empty()) {
            page.paragraph("  ",
                           "No thread had to wait for a pthread or C11 lock. Rust's locks show only as futexes, and "
                           "libgomp's only as calls, with --library-calls.");
        }
        for (size_t i = 0; i < order.size(); ++i) write_lock(page, profile, trace, locks[order[i]], i + 1);
    }
}

std::string count_or_nothing(uint64_t count) { return count != 0 ? format_count(count) : ""; }

void write_files(Page& page, const Trace& trace, const std::vector<analysis::FileUse>& files, size_t top) {
    std::map<std::pair<std::string, std::string>, std::pair<analysis::FileUse, std::set<std::string>>> by_line;
    std::map<wire::Subject, uint64_t> bytes;
    uint64_t failures = 0;
    for (const analysis::FileUse& use : files) {
        auto& [sum, paths] = by_line[{use.call, text_of(trace.sites[use.site], 1)}];
        sum = {use.file,
               use.call,
               use.kind,
               use.site,
               {sum.calls.count + use.calls.count, sum.calls.time + use.calls.time},
               sum.bytes + use.bytes,
               sum.failures + use.failures};
        paths.insert(use.file);
        bytes[use.kind] += use.bytes;
        failures += use.failures;
    }
    std::vector<Row> rows;
    for (const auto& [key, entry] : largest(
             by_line, [](const auto& one) { return one.first.calls.time + 1; }, top)) {
        const auto& [sum, paths] = entry;
        rows.push_back({format_duration(sum.calls.time), format_count(sum.calls.count),
                        sum.kind != wire::Subject::file_other ? format_bytes(sum.bytes) : "",
                        count_or_nothing(sum.failures), sum.call,
                        paths.size() == 1 ? sum.file : fmt::format("{} files", paths.size()), key.second});
    }
    page.heading(format_title("Files and sockets", by_line.size(), top));
    page.paragraph("  ", fmt::format("{} read, {} written, failures: {}. getc and putc, and so std::cin, are not seen.",
                                     format_bytes(bytes[wire::Subject::file_read]),
                                     format_bytes(bytes[wire::Subject::file_write]), format_count(failures)));
    if (!rows.empty())
        page.table(
            {{"time", true}, {"calls", true}, {"size", true}, {"failed", true, true}, {"call"}, {"file"}, {"by"}},
            rows);
}

void write_leaks(Page& page, const Trace& trace, const analysis::Memory& memory, size_t top) {
    std::map<size_t, analysis::Allocations> users;
    uint64_t others = 0;
    for (const auto& [site, left] : memory.leaks)
        trace.sites[site].is_users ? void(users[site] = left) : void(others += left.live_bytes);
    if (memory.leaks.empty()) return;
    page.heading(format_title("Never freed", users.size(), top));
    for (const auto& [site, left] : largest(
             users, [](const auto& one) { return one.live_bytes; }, top))
        page.paragraph(fmt::format("{:>11}  ", format_bytes(left.live_bytes)),
                       fmt::format("in {} from {}", format_count(left.live_count), text_of(trace.sites[site])));
    if (others != 0)
        page.paragraph(fmt::format("{:>11}  ", format_bytes(others)),
                       "with none of your code on the stack, such as libraries' own buffers");
}

void write_memory(Page& page, const Trace& trace, const analysis::Memory& memory, size_t top) {
    using analysis::Allocations;
    page.heading("Memory, by the highest use and then by the most calls");
    page.paragraph(
        "  ",
        fmt::format("{} allocations of {} in all. At most {} was in use at once, and {} in {} blocks was never freed.",
                    format_count(memory.all.count), format_bytes(memory.all.bytes), format_bytes(memory.all.peak),
                    format_bytes(memory.all.live_bytes), format_count(memory.all.live_count)));
    std::vector<Row> rows;
    std::set<size_t> shown;
    for (uint64_t Allocations::*key : {&Allocations::peak, &Allocations::count}) {
        for (const auto& [site, use] : largest(
                 memory.by_site, [&](const Allocations& one) { return one.*key; }, (top + 1) / 2)) {
            if (shown.insert(site).second)
                rows.push_back({format_bytes(use.peak), format_count(use.count), format_bytes(use.bytes),
                                text_of(trace.sites[site])});
        }
    }
    if (!rows.empty())
        page.table({{"peak", true}, {"calls", true}, {"in all", true}, {"allocated by"}}, std::exchange(rows, {}));
    write_leaks(page, trace, memory, (top + 1) / 2);

    for (const size_t index : top_ranked(
             memory.placements, [](const auto& one) { return one.calls.time + 1; }, top)) {
        const analysis::Placement& placement = memory.placements[index];
        rows.push_back({format_duration(placement.calls.time), format_count(placement.calls.count),
                        format_bytes(placement.bytes), count_or_nothing(placement.failures), placement.call,
                        text_of(trace.sites[placement.site])});
    }
    if (rows.empty()) return;
    page.heading("NUMA placement");
    page.table({{"time", true}, {"calls", true}, {"size", true}, {"failed", true}, {"call"}, {"by"}}, rows);
}

}  // namespace

void write_resources(Page& page, const Profile& profile, const Trace& trace, size_t top) {
    if (trace.locks) write_locks(page, profile, trace, *trace.locks, (top + 2) / 3);
    if (trace.files) write_files(page, trace, *trace.files, top);
    if (trace.memory) write_memory(page, trace, *trace.memory, top);
}

}  // namespace fulcrum::present
