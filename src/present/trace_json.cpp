#include "present/trace_json.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "present/format.h"

namespace fulcrum::present {
namespace {

using analysis::Profile;
using analysis::Trace;

Json seconds_or_null(std::optional<Nanos> time) { return time ? Json(to_seconds(*time)) : Json(); }

Json place_of(const analysis::CodePlace& place) {
    return {{"function", place.function}, {"file", place.file}, {"line", place.line}};
}

Json with_site(const analysis::Site& site, const Json& more) {
    Json row = place_of(site.places.empty() ? analysis::CodePlace{} : site.places[0]);
    Json& callers = row["callers"] = Json::array();
    for (size_t i = 1; i < site.places.size(); ++i) callers.push_back(place_of(site.places[i]));
    row.update(more);
    return row;
}

void add_durations(Json& row, const Profile& profile, const analysis::Function& function) {
    const analysis::Durations& durations = function.durations;
    const auto if_timed = [&](Nanos time) { return durations.count != 0 ? Json(to_seconds(time)) : Json(); };
    row["mean_seconds"] = if_timed(durations.mean);
    row["median_seconds"] = if_timed(durations.median);
    row["p99_seconds"] = if_timed(durations.p99);
    row["timed_calls"] = durations.count;
    Json slowest = Json::array();
    for (const analysis::SlowCall& call : durations.slowest) {
        const analysis::Thread& thread = profile.threads[call.thread];
        slowest.push_back({{"seconds", to_seconds(call.duration)},
                           {"start_seconds", to_seconds(call.began)},
                           {"pid", thread.pid},
                           {"tid", thread.tid}});
        for (const analysis::Annotation& annotation : call.annotations)
            std::visit([&](const auto& value) { slowest.back()["annotations"][annotation.name] = value; },
                       annotation.value);
    }
    row["slowest"] = std::move(slowest);
}

void add_life(Json& row, const Profile& profile, const analysis::Life& life) {
    constexpr std::array births = {"unknown", "thread", "fork", "exec"};
    const auto tid_of = [&](std::optional<size_t> thread) {
        return thread ? Json(profile.threads[*thread].tid) : Json();
    };
    row.update({{"start_seconds", seconds_or_null(life.began)},
                {"end_seconds", seconds_or_null(life.ended)},
                {"started_by", births[static_cast<size_t>(life.birth) % births.size()]},
                {"creator_tid", tid_of(life.creator)},
                {"creator_pid", life.parent_pid != 0 ? Json(life.parent_pid) : Json()},
                {"joiner_tid", tid_of(life.joiner)},
                {"program", life.program}});
}

Json locks_of(const Profile& profile, const Trace& trace, const std::vector<analysis::Lock>& locks) {
    constexpr size_t most = 1000;
    const auto by_site = [&](const std::map<size_t, analysis::Tally>& tallies) {
        Json rows = Json::array();
        for (const auto& [site, tally] : tallies)
            rows.push_back(
                with_site(trace.sites[site], {{"waits", tally.count}, {"wait_seconds", to_seconds(tally.time)}}));
        return rows;
    };
    Json rows = Json::array();
    for (const size_t index : analysis::top_ranked(
             locks, [](const auto& lock) { return std::pair(lock.waits.time, lock.uses); }, most)) {
        const analysis::Lock& lock = locks[index];
        Json holders = Json::array();
        for (const auto& [site, holder] : lock.holders) {
            holders.push_back(with_site(trace.sites[site], {{"holds", holder.held.count},
                                                            {"hold_seconds", to_seconds(holder.held.time)},
                                                            {"blocking_seconds", to_seconds(holder.blocking)}}));
        }
        Json wakes = Json::array();
        for (const auto& [threads, tally] : lock.wakes) {
            wakes.push_back({{"from_tid", profile.threads[threads.first].tid},
                             {"to_tid", profile.threads[threads.second].tid},
                             {"waits", tally.count},
                             {"wait_seconds", to_seconds(tally.time)}});
        }
        rows.push_back({{"kind", name_of(lock.kind)},
                        {"name", lock.name},
                        {"pid", lock.pid},
                        {"address", fmt::format("{:#x}", lock.address)},
                        {"uses", lock.uses},
                        {"waits", lock.waits.count},
                        {"unfinished_waits", lock.unfinished_waits},
                        {"wait_seconds", to_seconds(lock.waits.time)},
                        {"longest_wait_seconds", to_seconds(lock.longest_wait)},
                        {"hold_seconds", to_seconds(lock.held)},
                        {"holders", holders},
                        {"waiters", by_site(lock.waiters)},
                        {"wakers", by_site(lock.wakers)},
                        {"wakes", wakes}});
    }
    return rows;
}

// Of calls on files, or of placements.
template <class Use>
Json use_of(const Trace& trace, const Use& use) {
    return with_site(trace.sites[use.site], {{"call", use.call},
                                             {"calls", use.calls.count},
                                             {"seconds", to_seconds(use.calls.time)},
                                             {"bytes", use.bytes},
                                             {"failures", use.failures}});
}

Json files_of(const Trace& trace, const std::vector<analysis::FileUse>& files) {
    Json rows = Json::array();
    for (const size_t index : analysis::ranked(files, [](const auto& use) { return use.calls.time + 1; })) {
        rows.push_back(use_of(trace, files[index]));
        rows.back()["path"] = files[index].file;
        rows.back()["kind"] = name_of(files[index].kind);
    }
    return rows;
}

Json memory_of(const Trace& trace, const analysis::Memory& memory) {
    const auto totals = [](const analysis::Allocations& use) -> Json {
        return {{"allocations", use.count},
                {"bytes", use.bytes},
                {"peak_bytes", use.peak},
                {"leaked_blocks", use.live_count},
                {"leaked_bytes", use.live_bytes}};
    };
    Json sites = Json::array();
    const std::vector<std::pair<size_t, analysis::Allocations>> entries(memory.by_site.begin(), memory.by_site.end());
    for (const size_t index : analysis::ranked(entries, [](const auto& entry) { return entry.second.peak + 1; }))
        sites.push_back(with_site(trace.sites[entries[index].first], totals(entries[index].second)));
    Json placements = Json::array();
    for (const analysis::Placement& placement : memory.placements) placements.push_back(use_of(trace, placement));
    Json leaks = Json::array();
    for (const auto& [site, left] : memory.leaks)
        leaks.push_back(
            with_site(trace.sites[site], {{"leaked_blocks", left.live_count}, {"leaked_bytes", left.live_bytes}}));
    Json report = totals(memory.all);
    report.update({{"sites", sites}, {"leaks", leaks}, {"placements", placements}});
    return report;
}

}  // namespace

Json trace_of(const Profile& profile, const Trace& trace) {
    Json report = {{"calls", trace.calls},
                   {"probe_seconds", trace.probe_nanoseconds / second},
                   {"overhead_seconds", to_seconds(trace.overhead)},
                   {"dropped_before_seconds", to_seconds(trace.dropped_before)}};
    report["functions"] = functions_of(profile, Measure::calls, [&](Json& row, size_t index) {
        row["partial"] = profile.functions[index].is_partial();
        row["throttled"] = profile.functions[index].throttled;
        add_durations(row, profile, profile.functions[index]);
    });
    report["threads"] = threads_of(profile, Measure::calls, [&](Json& row, size_t index) {
        add_life(row, profile, trace.lives.contains(index) ? trace.lives.at(index) : analysis::Life{});
    });
    report["call_tree"] = call_tree_of(profile, Measure::calls);
    report["regions"] = functions_of(trace.regions, Measure::calls, [&](Json& row, size_t index) {
        for (const char* key : {"module", "file", "line"}) row.erase(key);
        add_durations(row, profile, trace.regions.functions[index]);
    });
    report["region_tree"] = call_tree_of(trace.regions, Measure::calls);
    report["counters"] = report["marks"] = Json::array();
    for (const auto& [name, counter] : trace.counters) {
        report["counters"].push_back({{"name", name},
                                      {"count", counter.count},
                                      {"min", counter.least},
                                      {"max", counter.most},
                                      {"mean", counter.sum / static_cast<double>(counter.count)},
                                      {"last", counter.last}});
    }
    for (const auto& [name, marks] : trace.marks)
        report["marks"].push_back({{"name", name},
                                   {"count", marks.count},
                                   {"first_seconds", to_seconds(marks.first)},
                                   {"last_seconds", to_seconds(marks.last)}});
    if (trace.locks) report["locks"] = locks_of(profile, trace, *trace.locks);
    if (trace.files) report["io"] = files_of(trace, *trace.files);
    if (trace.memory) report["memory"] = memory_of(trace, *trace.memory);
    if (trace.sampled) report["sampled"] = samples_of(*trace.sampled);
    return report;
}

}  // namespace fulcrum::present
