#include "present/parallel_report.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "present/format.h"

namespace fulcrum::present {
namespace {

using analysis::Parallel;
using analysis::Trace;

const char* kind_name(wire::KokkosKind kind) {
    constexpr std::array names = {"section",      "deep_copy",       "allocation",    "release",
                                  "parallel_for", "parallel_reduce", "parallel_scan", "fence"};
    return static_cast<size_t>(kind) < names.size() ? names[static_cast<size_t>(kind)] : "other";
}

uint32_t busiest_thread(const Parallel& region) {
    return std::ranges::max_element(region.excess_by_thread, {}, [](const auto& entry) { return entry.second; })->first;
}

void write_openmp(Page& page, const Trace& trace, size_t top) {
    const std::vector<std::pair<std::string, Parallel>> regions(trace.parallel.begin(), trace.parallel.end());
    std::vector<Row> rows;
    for (const size_t index : analysis::top_ranked(
             regions, [](const auto& entry) { return entry.second.runs.time; }, top)) {
        const auto& [name, region] = regions[index];
        rows.push_back({format_duration(region.runs.time), format_count(region.runs.count),
                        std::to_string(region.threads), format_share(region.imbalance(), region.most_work),
                        format_duration(region.imbalance()), std::to_string(busiest_thread(region)), name});
    }
    page.heading(format_title("OpenMP parallel regions", regions.size(), top));
    page.table({{"time", true},
                {"runs", true},
                {"threads", true},
                {"imbalance", true},
                {"to gain", true},
                {"busiest", true, true},
                {"region"}},
               rows);
}

void write_kokkos(Page& page, const Trace& trace, size_t top) {
    const std::vector<std::pair<decltype(trace.kokkos)::key_type, analysis::KokkosUse>> uses(trace.kokkos.begin(),
                                                                                             trace.kokkos.end());
    page.heading("Kokkos");
    for (const bool of_memory : {false, true}) {
        std::vector<Row> rows;
        const auto weight = [&](const auto& entry) {
            const bool is_memory = std::get<0>(entry.first) == wire::KokkosKind::allocation;
            return is_memory != of_memory ? 0 : is_memory ? entry.second.bytes : entry.second.uses.time;
        };
        for (const size_t index : analysis::top_ranked(uses, weight, of_memory ? (top + 1) / 2 : top)) {
            const auto& [key, use] = uses[index];
            const auto& [kind, label, space] = key;
            rows.push_back({of_memory ? "" : format_duration(use.uses.time), format_count(use.uses.count),
                            use.bytes != 0 ? format_bytes(use.bytes) : "", kind_name(kind), label, space});
        }
        if (!rows.empty())
            page.table(
                {{of_memory ? "" : "time", true}, {"count", true}, {"size", true}, {"kind"}, {"label"}, {"space"}},
                rows);
    }
    for (const auto& [name, space] : trace.kokkos_spaces)
        page.paragraph("  ", fmt::format("At most {} was in use in the space {}.", format_bytes(space.peak), name));
}

}  // namespace

void write_parallel(Page& page, const Trace& trace, size_t top) {
    if (!trace.parallel.empty()) write_openmp(page, trace, top);
    if (!trace.kokkos.empty()) write_kokkos(page, trace, top);
}

Json parallel_of(const Trace& trace) {
    Json report = Json::object();
    for (const auto& [name, region] : trace.parallel) {
        report["openmp"].push_back(
            {{"name", name},
             {"runs", region.runs.count},
             {"seconds", to_seconds(region.runs.time)},
             {"threads", region.threads},
             {"work_seconds", to_seconds(region.work)},
             {"imbalance", 100 * to_seconds(region.imbalance()) / to_seconds(std::max<Nanos>(region.most_work, 1))},
             {"imbalance_seconds", to_seconds(region.imbalance())},
             {"busiest_thread", busiest_thread(region)}});
    }
    for (const auto& [key, use] : trace.kokkos) {
        const auto& [kind, label, space] = key;
        report["kokkos"].push_back({{"kind", kind_name(kind)},
                                    {"name", label},
                                    {"space", space},
                                    {"count", use.uses.count},
                                    {"seconds", to_seconds(use.uses.time)},
                                    {"bytes", use.bytes}});
    }
    for (const auto& [name, space] : trace.kokkos_spaces)
        report["kokkos_spaces"].push_back({{"name", name}, {"peak_bytes", space.peak}});
    return report;
}

}  // namespace fulcrum::present
