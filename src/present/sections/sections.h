// The parts of a profile's report, in their order. Each is a file of this folder, and adds its sections and its
// conclusions if the profile has something for them. docs/report.md lists the keys, which are a promise to scripts.
#pragma once

#include "base/clock.h"
#include "base/short_name.h"
#include "present/report/format.h"
#include "present/report/report.h"
#include "present/report/rows.h"

namespace fulcrum::present {

// clang-format off
#define FULCRUM_SECTIONS(SECTION) \
    SECTION(add_findings)         \
    SECTION(add_experiments)      \
    SECTION(add_scenario)         \
    SECTION(add_critical_path)    \
    SECTION(add_changes)          \
    SECTION(add_requests)         \
    SECTION(add_ranks)            \
    SECTION(add_devices)          \
    SECTION(add_openmp)           \
    SECTION(add_kokkos)           \
    SECTION(add_events)           \
    SECTION(add_coverage)         \
    SECTION(add_calls)            \
    SECTION(add_awaits)           \
    SECTION(add_locks)            \
    SECTION(add_files)            \
    SECTION(add_memory)           \
    SECTION(add_notes)            \
    SECTION(add_lives)            \
    SECTION(add_samples)          \
    SECTION(add_kernel)           \
    SECTION(add_counters)         \
    SECTION(add_heap)             \
    SECTION(add_commands)         \
    SECTION(add_metrics)
// clang-format on

#define FULCRUM_DECLARE(name) void name(const analysis::Profile& profile, size_t top, Report& report);
FULCRUM_SECTIONS(FULCRUM_DECLARE)
#undef FULCRUM_DECLARE

}  // namespace fulcrum::present
