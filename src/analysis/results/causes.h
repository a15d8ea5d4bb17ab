// Why a sampled run was slow. docs/findings.md describes each cause.
#pragma once

#include "analysis/results/breakdown.h"

namespace fulcrum::analysis {

struct Finding {
    const char* cause;  // In JSON.
    const char* title;
    CodePlace place;
    std::optional<Nanos> at_stake;  // By how much the remedy would shorten the run.
    std::string evidence;
    std::string remedy;
};

struct KernelUse {
    std::string name;
    Nanos time = 0;
    CodePlace caller = {};  // That has the most of it.
};

struct HeapSite {
    CodePlace place;
    uint64_t bytes = 0;
    uint64_t blocks = 0;
    uint64_t peak = 0;
    uint64_t unfreed = 0;
};

// Of the threads of OpenMP's teams, summed.
struct TeamTimes {
    Nanos serial = 0;
    Nanos working = 0;
    Nanos spinning = 0;
    Nanos waiting = 0;
};

// In those bursts of counting that the function had to itself.
struct FunctionCounters {
    std::string function;
    uint64_t cycles = 0;
    uint64_t instructions = 0;
    uint64_t cache_misses = 0;
    uint64_t branch_misses = 0;

    double per_cycle() const { return static_cast<double>(instructions) / static_cast<double>(cycles); }
    double per_thousand(uint64_t count) const {
        return 1000 * static_cast<double>(count) / static_cast<double>(instructions);
    }
};

// Each list has the largest first.
struct Causes {
    std::vector<Finding> findings;
    std::vector<KernelUse> kernel_entries;
    std::vector<KernelUse> kernel_functions;
    std::vector<FunctionCounters> counters;
    std::optional<std::vector<HeapSite>> heap;
    std::optional<TeamTimes> openmp;
};

}  // namespace fulcrum::analysis
