#include "support/devices.h"

#include <fmt/format.h>

#include <cmath>

#include "benchmark/parts.h"

namespace fulcrum::testing {

// The truth is the same program with half of that work really removed.
void device_accuracy() {
    const auto seconds = [](const Words& shares) {
        return std::stod(must(offload(Words{"overlapped", "80"} + shares)));
    };
    for (const auto& [stage, shares] :
         {std::pair<std::string, Words>("spin", {"0.5"}), {"beside", {"1", "0.5"}}, {"after", {"1", "1", "0.5"}}}) {
        std::vector<double> truths(5);
        for (double& truth : truths) truth = 100 * (1 - seconds(shares) / seconds({}));
        const Gain found =
            profile({"causal", "--function", "^" + stage + "$", "--speedups", "50"}, offload({"overlapped", "500"}))
                .report.gain(stage);
        fmt::print("{:<7} real {:5.1f}  predicted {:5.1f} ({:.1f} to {:.1f})  off by {}\n", stage, median(truths),
                   found.gain, found.low, found.high, at_most(std::abs(found.gain - median(truths)), 5));
    }
}

// A launch's cost is the launching thread's processor time, against a queue that has profiling on.
void device_cost() {
    std::vector<double> added(7);
    const Words launches = offload({"flood", "100000"});
    for (double& time : added)
        time = std::stod(must(recording_with({"trace"}) + launches)) - std::stod(must(launches + Words{"0"}));
    fmt::print("a launch takes longer by {}\n", at_most(1e6 * median(added), 2, " us"));
    for (const char* count : {"1000000", "2000000"}) {
        const Path recording = fresh_path("flood.fulcrum");
        Command tracing(Words{fulcrum_path(), "trace", "-o", recording, "--"} + offload({"flood", count}));
        const double collector = peak_megabytes_until_end(tracing);
        tracing.finish();
        Command reporting({fulcrum_path(), "report", recording});
        fmt::print("{} launches: {} to record, {} to report\n", count, at_most(collector, 200, " MB"),
                   at_most(peak_megabytes_until_end(reporting), 500, " MB"));
    }
    const Words clpeak = {"clpeak", "--compute-sp", "--kernel-latency"};
    must(clpeak);
    fmt::print("clpeak takes {:.1f} s, and traced is slower by {}\n", run(clpeak).seconds,
               at_most(slowdown_by(recording_with({"trace"}), clpeak, 3), 3, "%"));
}

}  // namespace fulcrum::testing
