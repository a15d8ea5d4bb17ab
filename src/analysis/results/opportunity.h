// What a causal run says.
#pragma once

#include "estimate/gain.h"
#include "recording/causal_records.h"

namespace fulcrum::analysis {

enum class Goal : uint8_t { throughput, latency, end_to_end };

struct Opportunity {
    std::string progress_point;
    Goal goal = Goal::throughput;

    recording::TargetKind kind = recording::TargetKind::code;
    bool is_function = false;
    bool inclusive = false;
    std::string function;  // Or the name of the region or the module.
    std::string file;
    uint32_t line = 0;
    std::string source;

    Nanos processor_time = 0;
    Nanos external_waits = 0;
    Nanos with_callees = 0;  // Experiments leave out the callees that are the user's own.

    estimate::Curve curve;
    std::optional<Nanos> time_to_settle;  // How long a recording would say whether it gains.

    bool is_line() const { return kind == recording::TargetKind::code && !is_function; }
    bool is_wait() const { return external_waits > processor_time; }
};

struct ProgressPoint {
    std::string name;
    uint64_t visits = 0;
    uint64_t begins = 0;
    // With nothing sped up, in nanoseconds. 0 if it was not measured.
    double interval = 0;
    double latency = 0;
    std::vector<estimate::Percentile> percentiles = {};
    estimate::Pacing pacing = {};
    // What the profiler added to each of those two.
    estimate::Cost cost = {};
    estimate::Cost latency_cost = {};
    bool is_paced = false;
};

struct Suggestion {
    std::string function;
    double calls_per_second = 0;
};

}  // namespace fulcrum::analysis
