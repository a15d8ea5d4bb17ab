// What set the length of an explained run, and what changes to it would gain.
#pragma once

#include <memory>

#include "analysis/results/breakdown.h"

namespace fulcrum::analysis {

namespace explain {
struct Exhibit;
}

enum class PathKind : uint8_t { running, ready, outside, unknown };

struct PathRow {
    PathKind kind = PathKind::running;
    CodePlace place;    // The function that ran or waited.
    std::string cause;  // Of a wait on the outside world: its file, peer or timer.
    Nanos time = 0;
    Nanos processor_time = 0;  // Of the function or the line, in all threads.
};

// A part of the path, where and when it was recorded.
struct PathSpan {
    std::optional<uint32_t> thread;  // In Symbols.
    Nanos from = 0;
    Nanos to = 0;
    uint32_t row = 0;  // In Explanation::path.
};

// A process, for as long as it ran one command.
struct PathJob {
    uint32_t pid = 0;
    std::vector<std::string> command;
    Nanos began = 0;
    Nanos ended = 0;
    Nanos on_path = 0;
    Nanos processor_time = 0;
    std::vector<uint32_t> strands = {};  // Its threads, as the replay numbers them.
};

struct IdlePeriod {
    Nanos began = 0;
    Nanos length = 0;
    double processors = 0;  // That stood idle, on average.
    size_t job = 0;         // That had most of the path meanwhile.
};

// In percent less time for the whole run.
struct Prediction {
    double gain = 0;
    double low = 0;
    double high = 0;
};

struct Speedup {
    CodePlace place;
    Prediction halved;
    std::optional<double> gain_if_removed = {};
    std::optional<unsigned> stops_paying_at = {};  // A speed-up.
    std::string takes_over = {};
};

// Each is halved.
struct SpeedupPair {
    std::string first;
    std::string second;
    Prediction together;
    double apart = 0;  // The sum of their own gains.
};

// Takes `percent` off the functions that `pattern` finds, or off the jobs whose command lines it finds.
struct WhatIf {
    std::string pattern;
    double percent = 0;
    bool is_of_jobs = false;
};

struct Scenario {
    std::vector<WhatIf> parts;
    std::optional<uint32_t> processors;
    Prediction prediction;
    std::vector<std::pair<std::string, double>> path;  // Functions, with their shares of the new one in percent.
};

struct RequestPaths {
    // For one request, on average.
    struct Row {
        PathRow slow;
        Nanos typical = 0;
    };

    std::string name;
    size_t count = 0;
    size_t slow_count = 0;
    Nanos slow = 0;
    Nanos typical = 0;
    Nanos slowest_began = 0;
    Nanos slowest_ended = 0;
    std::vector<Row> rows;  // With the largest excess first.
};

struct Explanation {
    Nanos length = 0;
    Nanos processor_time = 0;
    uint32_t processors = 0;
    uint64_t steps = 0;
    Nanos replayed = 0;  // The length with nothing changed.
    Nanos inferred = 0;  // Of the waits whose causes are known only by timing, in all threads.
    bool has_progress_points = false;

    std::vector<PathRow> path;  // Largest first, like the next. Functions that are off the path come last.
    std::vector<PathRow> lines;
    std::vector<PathJob> jobs;
    std::vector<IdlePeriod> idle;
    std::vector<PathSpan> spans;                      // Only if asked for.
    std::shared_ptr<const explain::Exhibit> exhibit;  // Only for a page.
    std::vector<RequestPaths> requests;

    // With a scenario, the three lists are empty.
    std::optional<Scenario> scenario;
    std::vector<Speedup> changes;  // Best first.
    std::vector<SpeedupPair> pairs;
    std::vector<std::pair<uint32_t, Prediction>> scaling;
};

}  // namespace fulcrum::analysis
