// What the user asked a recording command to do.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/code_filter.h"
#include "collect/job/launcher.h"
#include "wire/session.h"
#include "wire/tick_source.h"

namespace fulcrum::collect {

// Not round numbers, so that ticks do not fall in step with the program's own timers.
constexpr double sample_frequency = 397;
constexpr double causal_frequency = 997;
constexpr double most_frequency = 20'000;
constexpr double most_seconds = 365 * 24 * 3600;
constexpr unsigned most_runs = 100'000;

enum class Granularity : uint8_t { unspecified, line, function };

struct CausalOptions {
    Granularity by = Granularity::unspecified;
    std::vector<std::string> lines;
    std::vector<std::string> functions;
    std::vector<std::string> modules;
    std::vector<std::string> regions;
    bool inclusive = false;

    CodePatterns scope;

    std::vector<std::string> progress;
    std::vector<std::string> progress_regions;
    std::vector<std::string> latency;

    std::vector<unsigned> speedups;
    unsigned runs = 1;
    bool whole_runs = false;  // Even if there are progress points.
    bool until_confident = false;
    std::function<void()> on_start;  // Of each run's experiments.
};

// Patterns of the functions that are traced however small they are.
struct KeptCode {
    Words functions;
    Words files;
    Words modules;
    Words callees;  // Their callers are kept.
};

struct TraceOptions {
    CodePatterns code;
    KeptCode kept;
    Words apis;  // Libraries whose calls are traced whatever `code` selects.
    uint64_t min_size = 0;
    uint64_t max_size = UINT64_MAX;
    bool library_calls = false;
    bool every_call = false;
    bool locks = false;
    bool io = false;
    bool memory = false;
    bool sample = false;
    Nanos sample_delay = 0;  // From the start of the recording.
    std::optional<Nanos> sample_duration;
    bool stopped = false;
    bool traces_python = true;  // In place of its interpreter.
};

struct CoverageOptions {
    CodePatterns code;
    bool system_headers = false;
    bool counts = false;
};

struct ExplainOptions {
    std::vector<std::string> latency;
    std::vector<std::string> latency_regions;
    Nanos save_above = 0;
};

struct Options {
    std::string output = "profile.fulcrum";
    std::vector<std::string> command;
    int pid = 0;
    Nanos period = 0;
    Nanos delay = 0;
    std::optional<Nanos> duration;
    bool wait_children = false;
    uint64_t last = 0;  // Bytes to keep, or 0 for all.
    bool saves = true;  // Copies of those, when something has happened.
    // At the attached process alone, for which stacks that need perf are not essential.
    bool is_glance = false;
    bool heap = true;
    bool node = true;
    wire::PythonView python = wire::PythonView::on;
    std::vector<std::string> events;
    std::vector<std::string> interfaces;    // Of the network, for metrics of their own.
    std::optional<wire::TickSource> ticks;  // By default, the best that the machine allows.
    std::optional<CausalOptions> causal;
    std::optional<TraceOptions> trace;
    std::optional<CoverageOptions> coverage;
    std::optional<ExplainOptions> explain;

    bool samples() const { return trace ? trace->sample : !coverage; }
    bool samples_throughout() const { return !trace || (trace->sample_delay == 0 && !trace->sample_duration); }
    // Probes and pauses would distort what the findings are made from.
    bool seeks_causes() const { return !trace && !coverage && !causal; }
    bool needs_runtime() const { return pid == 0 || trace || causal || explain; }
    bool samples_heap() const { return heap && seeks_causes() && pid == 0; }
    const char* mode() const {
        return causal ? "causal" : trace ? "trace" : coverage ? "coverage" : explain ? "explain" : "sample";
    }
};

// Shows one short line about work in progress.
using ShowStatus = std::function<void(const std::string&)>;

}  // namespace fulcrum::collect
