// Locks and the other things that threads wait on: who waited, who had them meanwhile, and who woke whom.
#include <fmt/format.h>

#include "present/sections/columns.h"
#include "present/sections/sections.h"

namespace fulcrum::present {

namespace {

using analysis::Lock;
using analysis::Profile;
using analysis::Trace;

constexpr auto time_waited = [](const auto& entry) { return entry.second.time; };

template <class Item>
Rows<Item> with_waits(Rows<Item> rows) {
    return rows.data("waits", Unit::count, [](const auto& entry) { return entry.second.count; })
        .data("wait_seconds", Unit::duration, time_waited);
}

auto waits_by_site(const Trace& trace, const std::map<size_t, analysis::Tally>& tallies) {
    Rows rows(all_of(tallies));
    add_site(rows, trace, key_of_entry);
    return with_waits(rows);
}

auto holders_of(const Trace& trace, const Lock& lock) {
    Rows rows(all_of(lock.holders));
    add_site(rows, trace, key_of_entry);
    return rows.data("holds", Unit::count, [](const auto& holder) { return holder.second.held.count; })
        .data("hold_seconds", Unit::duration, [](const auto& holder) { return holder.second.held.time; })
        .data("blocking_seconds", Unit::duration, [](const auto& holder) { return holder.second.blocking; });
}

auto wakes_of(const Profile& profile, const Lock& lock) {
    return with_waits(
        Rows(all_of(lock.wakes))
            .data("from_tid", Unit::number, [&](const auto& wake) { return profile.threads[wake.first.first].tid; })
            .data("to_tid", Unit::number, [&](const auto& wake) { return profile.threads[wake.first.second].tid; }));
}

void add_locks_as_data(const Profile& profile, const Trace& trace, const std::vector<Lock>& locks, Report& report) {
    constexpr size_t most = 1000;
    report.add(Rows(largest_of(
                        locks, [](const Lock& lock) { return std::pair(lock.waits.time, lock.uses); }, most),
                    "locks")
                   .data("kind", Unit::text, [](const Lock& lock) { return name_of(lock.kind); })
                   .data("name", Unit::text, &Lock::name)
                   .data("pid", Unit::number, &Lock::pid)
                   .data("address", Unit::text, [](const Lock& lock) { return fmt::format("{:#x}", lock.address); })
                   .data("uses", Unit::count, &Lock::uses)
                   .data("waits", Unit::count, [](const Lock& lock) { return lock.waits.count; })
                   .data("unfinished_waits", Unit::count, &Lock::unfinished_waits)
                   .data("wait_seconds", Unit::duration, [](const Lock& lock) { return lock.waits.time; })
                   .data("longest_wait_seconds", Unit::duration, &Lock::longest_wait)
                   .data("hold_seconds", Unit::duration, &Lock::held)
                   .data("holders", Unit::table, [&](const Lock& lock) { return holders_of(trace, lock); })
                   .data("waiters", Unit::table, [&](const Lock& lock) { return waits_by_site(trace, lock.waiters); })
                   .data("wakers", Unit::table, [&](const Lock& lock) { return waits_by_site(trace, lock.wakers); })
                   .data("wakes", Unit::table, [&](const Lock& lock) { return wakes_of(profile, lock); }));
}

// A lock, or one part of the waiting for it.
struct LockLine {
    std::string number;
    Nanos time;
    Link text;
};

std::string describe_lock(const Lock& lock) {
    return fmt::format(
        "{} {}: waits in {} of {} uses, the longest {}{}{}", name_of(lock.kind),
        lock.name.empty() ? fmt::format("{:#x}", lock.address) : short_name(lock.name), format_count(lock.waits.count),
        format_count(std::max(lock.uses, lock.waits.count)), format_duration(lock.longest_wait),
        wire::is_held(lock.kind) ? "; held for " + format_duration(lock.held) : "",
        lock.unfinished_waits != 0 ? fmt::format("; {} never got past it while recording", lock.unfinished_waits) : "");
}

void add_details(const Profile& profile, const Trace& trace, const Lock& lock, std::vector<LockLine>& lines) {
    constexpr size_t shown = 2;
    const auto add = [&](Nanos time, const char* lead, size_t site, const std::string& rest = "") {
        Link link = link_to(trace.sites[site]);
        link.text = fmt::format("{} {}{}", lead, link.text, rest);
        lines.push_back({"", time, link});
    };
    for (const auto* entry : largest_of(
             lock.holders, [](const auto& one) { return one.second.blocking; }, shown + 1)) {
        const auto& [site, holder] = *entry;
        if (holder.held.count == 0) {
            lines.push_back({"", holder.blocking, {"held by another process, or by the waiter itself"}});
        } else {
            add(holder.blocking, "held by", site, fmt::format(", for {} in all", format_duration(holder.held.time)));
        }
    }
    for (const auto* waker : largest_of(lock.wakers, time_waited, shown))
        add(waker->second.time, lock.kind == wire::OperationKind::barrier ? "last to come was" : "ended by",
            waker->first);
    for (const auto* waiter : largest_of(lock.waiters, time_waited, shown))
        add(waiter->second.time, "waited in", waiter->first);
    for (const auto* wake : largest_of(lock.wakes, time_waited, shown)) {
        const auto& [threads, tally] = *wake;
        lines.push_back({"",
                         tally.time,
                         {fmt::format("{} woke {}, {} {}", format_thread(profile.threads[threads.first]),
                                      format_thread(profile.threads[threads.second]), format_count(tally.count),
                                      tally.count == 1 ? "time" : "times")}});
    }
}

// Idle workers wait on conditions for most of a run, which must not hide a lock that holds up real work.
void add_locks_for_readers(const Profile& profile, const Trace& trace, const std::vector<Lock>& locks, bool held,
                           size_t top, Report& report) {
    std::vector<LockLine> lines;
    size_t number = 0;
    for (const Lock* lock : largest_of(
             locks, [=](const Lock& one) { return wire::is_held(one.kind) == held ? one.waits.time : 0; }, top)) {
        lines.push_back({fmt::format("{}.", ++number), lock->waits.time, {describe_lock(*lock)}});
        add_details(profile, trace, *lock, lines);
    }
    Rows rows(std::move(lines));
    if (held && number == 0)
        rows.section.before = {
            {"No thread had to wait for a pthread, C11 or OpenMP lock. Rust's locks show only as futexes."}};
    report.add(rows.shown("", Unit::figure, &LockLine::number)
                   .shown("waiting", Unit::duration, &LockLine::time)
                   .shown("", Unit::text, &LockLine::text, Style::wraps)
                   .show(held ? "Most contended locks" : "Waits for other threads"));
}

void find_contention(const Trace& trace, const std::vector<Lock>& locks, std::vector<Conclusion>& summary) {
    const auto is_stuck = [](const Lock& lock) { return lock.unfinished_waits != 0 && wire::is_held(lock.kind); };
    if (const auto stuck = std::ranges::find_if(locks, is_stuck); stuck != locks.end()) {
        summary.insert(summary.begin(), {"deadlock",
                                         fmt::format("A wait for a {} never ended, which may be a deadlock. The "
                                                     "timeline of fulcrum view shows who held it.",
                                                     name_of(stuck->kind)),
                                         "locks"});
    }
    for (const Lock* lock : largest_of(
             locks, [](const Lock& one) { return one.holders.empty() ? 0 : one.waits.time; }, 1)) {
        const auto holder =
            std::ranges::max_element(lock->holders, {}, [](const auto& one) { return one.second.blocking; });
        const analysis::Site& site = trace.sites[holder->first];
        summary.push_back(
            {"contention",
             fmt::format("Threads waited {} for the {} {}{}.", format_duration(lock->waits.time), name_of(lock->kind),
                         lock->name.empty() ? fmt::format("at {:#x}", lock->address) : lock->name,
                         site.places.empty() ? "" : ", mostly while it was held by " + format_site(site.innermost())),
             "locks", site.innermost(), lock->waits.time});
    }
}

}  // namespace

void add_locks(const Profile& profile, size_t top, Report& report) {
    if (!profile.trace || !profile.trace->locks) return;
    const std::vector<Lock>& locks = *profile.trace->locks;
    add_locks_as_data(profile, *profile.trace, locks, report);
    for (const bool held : {true, false})
        add_locks_for_readers(profile, *profile.trace, locks, held, (top + 2) / 3, report);
    find_contention(*profile.trace, locks, report.summary);
}

}  // namespace fulcrum::present
