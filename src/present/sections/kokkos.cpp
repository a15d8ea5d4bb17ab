// Kokkos's kernels, sections, copies and memory.
#include <fmt/format.h>

#include "present/sections/sections.h"

namespace fulcrum::present {

static const char* name_of(wire::KokkosKind kind) {
    constexpr std::array names = {"section",      "deep_copy",       "allocation",    "release",
                                  "parallel_for", "parallel_reduce", "parallel_scan", "fence"};
    return static_cast<size_t>(kind) < names.size() ? names[static_cast<size_t>(kind)] : "other";
}

void add_kokkos(const analysis::Profile& profile, size_t top, Report& report) {
    if (!profile.trace) return;
    const analysis::Trace& trace = *profile.trace;
    const auto is_memory = [](const auto& use) { return std::get<0>(use.first) == wire::KokkosKind::allocation; };
    Rows rows(all_of(trace.kokkos), "kokkos");
    rows.both("kind", "kind", Unit::text, [](const auto& use) { return name_of(std::get<0>(use.first)); })
        .both("name", "label", Unit::text, [](const auto& use) { return std::get<1>(use.first); })
        .both("space", "space", Unit::text, [](const auto& use) { return std::get<2>(use.first); })
        .both("count", "count", Unit::count, [](const auto& use) { return use.second.uses.count; })
        .data("seconds", Unit::duration, [](const auto& use) { return use.second.uses.time; })
        .shown(
            "time", Unit::duration, [=](const auto& use) { return only_if(!is_memory(use), use.second.uses.time); },
            Style::leads)
        .both(
            "bytes", "size", Unit::bytes, [](const auto& use) { return use.second.bytes; }, Style::unless_zero);
    // The longest, and then the largest allocations.
    const std::vector<size_t> largest =
        rows.show("", (top + 1) / 2, [=](const auto& use) { return is_memory(use) ? use.second.bytes : 0; })
            .section.shown_rows;
    rows.show("Kokkos", top, [=](const auto& use) { return is_memory(use) ? 0 : use.second.uses.time; });
    std::ranges::copy(largest, std::back_inserter(rows.section.shown_rows));
    if (rows.size() != 0) report.add(rows);

    if (trace.kokkos_spaces.empty()) return;
    report.add(Rows(all_of(trace.kokkos_spaces), "kokkos_spaces")
                   .both("name", "space", Unit::text, key_of_entry)
                   .both("peak_bytes", "most in use", Unit::bytes, [](const auto& space) { return space.second.peak; })
                   .show("Kokkos's memory"));
}

}  // namespace fulcrum::present
