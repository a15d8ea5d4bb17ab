// What recordings say, as plain data for any kind of presentation.
#pragma once

#include "analysis/coverage/code_coverage.h"
#include "analysis/filter.h"
#include "analysis/results/annotation.h"
#include "analysis/results/causes.h"
#include "analysis/results/explanation.h"
#include "analysis/results/job.h"
#include "analysis/results/opportunity.h"
#include "analysis/results/trace.h"
#include "analysis/results/usage.h"

namespace fulcrum::analysis {

// In a trace its own breakdown is of calls.
struct Profile : Breakdown {
    std::string mode;
    std::vector<std::string> command;
    uint32_t attached_pid = 0;
    std::optional<int> exit_status;
    int signal = 0;   // That ended the program.
    Nanos began = 0;  // On the calendar.
    Nanos duration = 0;
    bool complete = true;
    bool program_ran_on = false;  // Past the end of a recording.
    Nanos period = 0;             // Between ticks.
    uint64_t lost_events = 0;
    Filter filter;
    Nanos unfiltered_processor_time = 0;        // Experiments count their candidates' time for the whole run.
    std::map<std::string, std::string> builds;  // By module.
    std::map<uint32_t, std::vector<std::string>> commands;  // By pid, the last that it ran.

    std::vector<std::string> warnings;
    bool emptiness_explained = false;  // By one of those, so no other need guess at the cause.

    std::vector<ProgressPoint> progress_points;
    std::vector<Opportunity> causal;      // Best first.
    std::vector<Suggestion> suggestions;  // For a program that has no progress point.
    // Set for a profile of Coz's, which has no threads, stacks or events.
    std::optional<uint64_t> imported_experiments;
    std::optional<Trace> trace;
    std::optional<CodeCoverage> coverage;
    std::optional<Job> job;
    std::optional<Explanation> explanation;
    Usage usage;
    Causes causes;
    std::vector<AnnotatedFunction> annotated;  // Those that were asked for, the hottest first.
};

enum class TimeKind : uint8_t { processor, waiting, traced };

inline TimeKind usual_time(const std::string& mode) { return mode == "trace" ? TimeKind::traced : TimeKind::processor; }

// Throws Failure if the profile has no time of that kind.
const Breakdown& breakdown_of(const Profile& profile, TimeKind kind);

}  // namespace fulcrum::analysis
