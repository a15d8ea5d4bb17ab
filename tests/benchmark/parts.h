// The parts of the benchmark, each of which prints some of the figures in docs/figures.md.
#pragma once

#include <algorithm>
#include <functional>

#include "support/profiling.h"

namespace fulcrum::testing {

inline double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

// A figure beside its target, as in "1.2% [at most 2: met]".
std::string at_most(double figure, double target, const char* unit = "");
std::string at_least(double figure, double target, const char* unit = "");

inline Words recording_with(const Words& mode) { return Words{fulcrum_path()} + mode + Words{"-o", "/dev/null", "--"}; }

// Each function has a loop, a branch and a call, and every tenth a jump table.
Path program_of(int functions);

// In percent: the median of `runs`, each against the runs alone on either side of it.
double median_slowdown(const std::function<double()>& alone, const std::function<double()>& profiled, size_t runs);
// The same, for whole commands.
double slowdown_by(const Words& profiler, const Words& command, size_t runs);

// 0 once it has ended.
double peak_megabytes(const Command& command);
double peak_megabytes_until_end(const Command& command);

void overhead();
void launch();
void large_program();
void long_run();

void accuracy();
void shapes();
void real_programs();
void no_effect();
void latency();
void baseline_cost();

void explain_accuracy();
void explain_cost();
void explain_scale();

void languages();
void attaching();
void attach_pause();
void attached_programs();

void stakes();
void heap_cost();

void call_cost();
void patching();
void trace_overhead();
void trace_report_cost();

void viewing();
void viewing_what_ifs();
void viewing_ranks();
void measure_page(const Path& path);
void coverage_cost();
void coverage_agreement();

void mpi_accuracy();
void mpi_cost();
void python_cost();
void many_ranks();

void device_accuracy();
void device_cost();

void soaking();
void killing();

}  // namespace fulcrum::testing
