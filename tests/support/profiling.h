// Building the programs in tests/programs, and profiling them with the real command.
#pragma once

#include <optional>

#include "support/command.h"

namespace fulcrum::testing {

const Path& fulcrum_path();
Path build_folder();
Path cuda_headers();
Path source_path(const std::string& program);

// `compiler` is the command and its flags. The result is kept for the rest of the test process.
Path build(const std::string& program, const Words& compiler = {"g++", "-O2", "-g"}, const Words& libraries = {});

// For a trace that must have no warnings. Being preempted just after a tail call would rightly bring one.
constexpr const char* no_tail_calls = "-fno-optimize-sibling-calls";

// The same with STEADY defined, which work.h explains.
Path build_steady(const std::string& program, const Words& compiler = {"g++", "-O2", "-g"},
                  const Words& libraries = {});

// Writes the file into `folder`, and runs the compiler there. Returns what it built.
Path build_text(const std::string& file, const std::string& text, const Words& compiler, const Words& libraries = {},
                const Path& folder = fresh_path("build"));

// The number of the line of `program` that ends in the comment `mark`.
int line_marked(const std::string& program, const std::string& mark);

// A copy of fulcrum, as `cmake --install` lays it out, that any user can run.
Path install(const std::string& folder_name);

// What to put before a command to run it without privilege, or with perf_event_open refused.
Words as_ordinary_user();
Words without_perf();
bool perf_is_allowed();

// A figure that the report does not give is NaN, with which every comparison fails.
struct Row {
    std::string name;
    std::string module;
    std::string file;
    std::string process;
    int line = 0;
    double self = 0;
    double total = 0;
    double wait = 0;
    std::vector<std::string> callers;
    double total_under_callers = 0;
};

struct Gain {
    std::string point;
    std::string kind;
    std::string function;
    int line = 0;
    int speedup = 0;
    double gain = 0;
    double low = 0;
    double high = 0;
    int experiments = 0;
    std::string by;
    std::string verdict;
    bool timed_by_probes = false;
    double share_of_run = 0;
    double processor_time = 0;
    std::vector<std::pair<double, double>> percentiles;  // As they are, and as predicted.
};

struct Point {
    std::string name;
    int visits = 0;
    double interval = 0;
    double latency = 0;
};

// What `fulcrum report --json` says.
struct Report {
    std::string mode;
    Words command;
    std::optional<int> exit;
    double seconds = 0;
    bool complete = false;
    int lost_events = 0;
    std::string warnings;  // One to a line.
    std::vector<Row> functions;
    std::vector<Row> lines;
    std::vector<Row> threads;
    std::vector<Gain> gains;
    std::vector<Point> points;
    Words suggested;

    double processor_time() const;
    bool has_function(const std::string& name) const;

    // Each of these throws if there is none. The first adds up all the rows of that name.
    Row function(const std::string& name) const;
    Row thread(const std::string& name) const;
    Point point(const std::string& name) const;
    // At `speedup`, or else at the only one that was tried.
    Gain gain(const std::string& function, std::optional<int> speedup = {}) const;
    Gain gain_in(const std::string& point, const std::string& kind, const std::string& function,
                 std::optional<int> speedup = {}) const;

    // The function's total time as a share of all processor time.
    double share(const std::string& name) const { return function(name).total / processor_time(); }
    // As a share of the time that has a stack. A slow start, or a stall of the machine, does not change that.
    double share_of_stacks(const std::string& name) const;
};

Report report(const Words& recordings);

struct Profiled : Result {
    Path recording;
    Report report;
};

// `mode` is the command and its options. `launcher` ends in the fulcrum to use, and by default is just the built one.
Profiled profile(const Words& mode, const Words& program, const Words& launcher = {});

}  // namespace fulcrum::testing
