#include "present/resource_text.h"

#include <fmt/core.h>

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

std::string text_of(const analysis::Site& site) {
    if (site.place.function.empty()) return "an unknown place";
    return text_of(site.place) + (site.caller.function.empty() ? "" : " from " + text_of(site.caller));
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
    const std::string indent(5, ' ');
    const bool is_held = wire::is_held(lock.kind);
    page.paragraph(fmt::format("{:>3}. ", rank),
                   fmt::format("{} {:#x}: {} of waiting, in {} of {} uses, the longest {}{}", name_of(lock.kind),
                               lock.address, format_duration(lock.waits.time), format_count(lock.waits.count),
                               format_count(std::max(lock.uses, lock.waits.count)), format_duration(lock.longest_wait),
                               is_held ? "; held for " + format_duration(lock.held) : ""));
    for (const auto& [site, holder] : largest(
             lock.holders, [](const Lock::Holder& one) { return one.blocking; }, shown + 1)) {
        const std::string who = holder.held.count == 0 ? "another process, or by the waiter itself"
                                                       : fmt::format("{}, for {} in all", text_of(trace.sites[site]),
                                                                     format_duration(holder.held.time));
        page.line(fmt::format("{}{:>9}  held by {}", indent, format_duration(holder.blocking), who));
    }
    for (const auto& [site, tally] : largest(lock.wakers, by_time, shown)) {
        page.line(fmt::format("{}{:>9}  {} {}", indent, format_duration(tally.time),
                              lock.kind == wire::Subject::barrier ? "last to come was" : "ended by",
                              text_of(trace.sites[site])));
    }
    for (const auto& [site, tally] : largest(lock.waiters, by_time, shown))
        page.line(
            fmt::format("{}{:>9}  waited in {}", indent, format_duration(tally.time), text_of(trace.sites[site])));
    for (const auto& [threads, tally] : largest(lock.wakes, by_time, shown)) {
        page.line(fmt::format("{}{:>9}  {} woke {}, {} {}", indent, format_duration(tally.time),
                              format_thread(profile.threads[threads.first]),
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
        const auto used = std::ranges::count_if(locks, [](const Lock& lock) { return wire::is_held(lock.kind); });
        if (order.empty())
            page.line(used == 0 ? "  No lock was taken through libc." : "  No thread had to wait for a lock.");
        for (size_t i = 0; i < order.size(); ++i) write_lock(page, profile, trace, locks[order[i]], i + 1);
    }
}

void write_files(Page& page, const Trace& trace, const std::vector<analysis::FileUse>& files, size_t top) {
    std::vector<Row> rows;
    for (const size_t index : top_ranked(
             files, [](const analysis::FileUse& use) { return use.calls.time + 1; }, top)) {
        const analysis::FileUse& use = files[index];
        rows.push_back({format_duration(use.calls.time), format_count(use.calls.count),
                        use.kind != wire::Subject::file_other ? format_bytes(use.bytes) : "",
                        use.failures != 0 ? format_count(use.failures) : "", use.call, use.file,
                        text_of(trace.sites[use.site].place)});
    }
    page.heading(format_title("Files and sockets", files.size(), top));
    if (rows.empty()) return page.line("  None of the calls that --io sees was made.");
    page.table({{"time", true}, {"calls", true}, {"size", true}, {"failed", true}, {"call"}, {"file"}, {"by"}}, rows);
}

void write_memory(Page& page, const Trace& trace, const analysis::Memory& memory, size_t top) {
    using analysis::Allocations;
    page.heading("Memory");
    page.paragraph(
        "  ",
        fmt::format("{} allocations of {} in all. At most {} was in use at once, and {} in {} blocks was never freed.",
                    format_count(memory.all.count), format_bytes(memory.all.bytes), format_bytes(memory.all.peak),
                    format_bytes(memory.all.live_bytes), format_count(memory.all.live_count)));
    const auto write_table = [&](const std::string& title, uint64_t Allocations::*key, size_t count) {
        std::vector<Row> rows;
        for (const auto& [site, use] : largest(
                 memory.by_site, [&](const Allocations& one) { return one.*key; }, count)) {
            rows.push_back({format_bytes(use.peak), format_count(use.count), format_bytes(use.bytes),
                            use.live_count != 0 ? format_bytes(use.live_bytes) : "", text_of(trace.sites[site])});
        }
        if (rows.empty()) return;
        page.heading(title);
        page.table({{"peak", true}, {"calls", true}, {"in all", true}, {"left", true}, {"allocated by"}}, rows);
    };
    write_table("Largest users of memory", &Allocations::peak, (top + 1) / 2);
    write_table("Most frequent allocations", &Allocations::count, (top + 1) / 2);
    write_table("Never freed", &Allocations::live_bytes, (top + 1) / 2);

    std::vector<Row> rows;
    for (const size_t index : top_ranked(
             memory.placements, [](const auto& one) { return one.calls.time + 1; }, top)) {
        const analysis::Placement& placement = memory.placements[index];
        rows.push_back({format_duration(placement.calls.time), format_count(placement.calls.count),
                        format_bytes(placement.bytes), placement.failures != 0 ? format_count(placement.failures) : "",
                        placement.call, text_of(trace.sites[placement.site])});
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
