// What recordings say, as plain data for any kind of presentation.
#pragma once

#include "analysis/trace/trace.h"

namespace fulcrum::analysis {

struct CurvePoint {
    unsigned speedup = 0;
    double gain = 0;
    double low = 0;
    double high = 0;
    size_t experiments = 0;

    bool differs_from_zero() const { return low > 0 || high < 0; }
};

struct Opportunity {
    std::string progress_point;
    bool end_to_end = false;
    bool is_function = false;
    std::string function;
    std::string file;
    uint32_t line = 0;
    std::string source;
    Nanos processor_time = 0;
    Nanos with_callees = 0;  // Experiments leave out the callees that are the user's own.
    std::vector<CurvePoint> curve;
    size_t headline = 0;  // The point of the curve by which it is ranked.
};

struct ProgressPoint {
    std::string name;
    uint64_t visits = 0;
};

// In a trace its own breakdown is of calls.
struct Profile : Breakdown {
    std::string mode;
    std::vector<std::string> command;
    std::optional<int> exit_status;
    int signal = 0;  // That ended the program.
    Nanos duration = 0;
    bool complete = true;
    uint64_t lost_events = 0;

    std::vector<std::string> warnings;

    std::vector<ProgressPoint> progress_points;
    std::vector<Opportunity> causal;  // Best first.
    std::optional<Trace> trace;
};

}  // namespace fulcrum::analysis
