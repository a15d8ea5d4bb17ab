#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "benchmark/parts.h"

namespace fulcrum::testing {
namespace {

double number_from(const Words& program) { return std::stod(must(program)); }

Words halving(const std::string& function) {
    return {"causal", "--function", "^" + function + "$", "--speedups", "50"};
}

// Prints how often the interval holds zero.
void count_null_intervals(const char* situation, const Words& options) {
    constexpr int runs = 100;
    int holding = 0;
    std::vector<double> widths;
    for (int run = 0; run < runs; ++run) {
        const Gain found = profile(options, {build("structures.cpp"), "background", "600"}).report.gain("second");
        holding += found.low <= 0 && found.high >= 0 ? 1 : 0;
        widths.push_back(found.high - found.low);
    }
    fmt::print("{:<32} of {} intervals, {} hold zero; the median is {:.1f} points wide\n", situation, runs,
               at_least(holding, 90), median(widths));
}

}  // namespace

// The truth is the same program with half of a stage's work really removed.
void accuracy() {
    const Path program = build("two_stages.cpp");
    std::vector<double> errors;
    for (const char* arrangement : {"barrier", "spin", "processes", "in_turn"}) {
        for (const std::string stage : {"longer", "shorter"}) {
            const Words halved = stage == "longer" ? Words{"0.5", "1"} : Words{"1", "0.5"};
            const Words brief = {program, arrangement, "80"};
            std::vector<double> truths(7);
            for (double& truth : truths) truth = 100 * (1 - number_from(brief + halved) / number_from(brief));
            const std::string rounds = std::to_string(std::lround(80 * 3 / number_from(brief)));
            const Gain found = profile(halving(stage), {program, arrangement, rounds}).report.gain(stage);
            errors.push_back(std::abs(found.gain - median(truths)));
            fmt::print("{:<10} {:<8} real {:5.1f}  predicted {:5.1f} ({:.1f} to {:.1f})\n", arrangement, stage,
                       median(truths), found.gain, found.low, found.high);
        }
    }
    const double sum = std::accumulate(errors.begin(), errors.end(), 0.0);
    fmt::print("mean error {}, worst {}\n", at_most(sum / static_cast<double>(errors.size()), 2),
               at_most(std::ranges::max(errors), 5));
}

void no_effect() {
    const Words by_line = {"causal", "--function", "^second$", "--by", "line", "--speedups", "50"};
    count_null_intervals("idle machine", by_line);
    const Command other({build("loads.cpp"), "wander", fresh_path("never")});
    count_null_intervals("another program computing", by_line);
}

// Requests arrive at random. The truth is the mean latency with half of the service really removed.
void latency() {
    const Path program = build("queue.cpp");
    constexpr int burst = 1000;
    const double service_ms = 1000 * run({program, "flood", std::to_string(burst)}).seconds / burst;
    for (const auto& setting :
         {std::pair("random", 0.3), {"random", 0.7}, {"random_schedule", 0.3}, {"random_schedule", 0.7}}) {
        const char* arrivals = setting.first;
        const double load = setting.second;
        const auto lasting = [&](double seconds) {
            return Words{program, arrivals, std::to_string(std::lround(seconds * 1000 * load / service_ms)),
                         std::to_string(service_ms / load)};
        };
        std::vector<double> truths(5);
        for (double& truth : truths)
            truth = 100 * (1 - number_from(lasting(3) + Words{"0.5"}) / number_from(lasting(3)));
        for (const char* by : {"line", "function"}) {
            const Gain found = profile(halving("serve") + Words{"--by", by}, lasting(20))
                                   .report.gain_in("request", "latency", "serve");
            fmt::print(
                "{:<15} at {:.0f}% load by {:<8} real {:5.1f}  predicted {:5.1f} ({:.1f} to {:.1f})  off by {}\n",
                arrivals, 100 * load, by, median(truths), found.gain, found.low, found.high,
                at_most(std::abs(found.gain - median(truths)), 5));
        }
    }
}

// The baselines of an unguided run, against the runs alone on either side of it.
void baseline_cost() {
    constexpr int rounds = 150;
    for (const char* arrangement : {"in_turn", "barrier"}) {
        const Words program = {build("two_stages.cpp"), arrangement, std::to_string(rounds)};
        std::vector<double> slowdowns(11);
        double before = number_from(program);
        for (double& slowdown : slowdowns) {
            const double profiled = profile({"causal"}, program).report.points.at(0).interval * rounds;
            const double after = number_from(program);
            slowdown = 100 * (2 * profiled / (std::exchange(before, after) + after) - 1);
        }
        fmt::print("{:<10} baselines are slower by {}\n", arrangement, at_most(median(slowdowns), 5, "%"));
    }
}

}  // namespace fulcrum::testing
