// How well the hottest functions use the processor, by its own counters.
#include "present/sections/columns.h"

namespace fulcrum::present {

void add_counters(const analysis::Profile& profile, size_t top, Report& report) {
    using analysis::FunctionCounters;
    if (profile.causes.counters.empty()) return;
    report.add(Rows(all_of(profile.causes.counters), "counters")
                   .both("function", "function", Unit::function, &FunctionCounters::function)
                   .both("instructions_per_cycle", "instructions a cycle", Unit::real,
                         [](const FunctionCounters& one) { return one.per_cycle(); })
                   .both("cache_misses_per_1000", "cache misses", Unit::real,
                         [](const FunctionCounters& one) { return one.per_thousand(one.cache_misses); })
                   .both("branch_misses_per_1000", "mispredicted branches", Unit::real,
                         [](const FunctionCounters& one) { return one.per_thousand(one.branch_misses); })
                   .show("Processor counters, with misses in 1,000 instructions", top));
}

}  // namespace fulcrum::present
