#include <fmt/core.h>

#include <thread>

#include "base/failure.h"
#include "benchmark/parts.h"
#include "support/covering.h"

namespace fulcrum::testing {
namespace {

Path project_root() { return source_path("../..").lexically_normal(); }

void wait_for(const Words& words) {
    constexpr double an_hour = 3600;
    const Result result = Command(words).finish(an_hour);
    if (result.status != 0) fmt::print("{} ended with status {}\n", words[0], result.status);
}

// Kept, since each takes minutes.
Path own_build(const std::string& name, const std::string& flags) {
    Path folder = project_root() / "build" / name;
    must({"cmake", "-S", project_root(), "-B", folder, "-DFULCRUM_BUILD_TESTS=ON", "-DCMAKE_BUILD_TYPE=None",
          "-DCMAKE_CXX_FLAGS=" + flags});
    wait_for({"cmake", "--build", folder, "--parallel", std::to_string(std::thread::hardware_concurrency())});
    return folder;
}

// These suites do the same in every run.
Words suites_of(const Path& build) {
    return {"ctest", "--test-dir", build, "-R", "unit|coverage|reading|command_line"};
}

CoverageReport covered_suites(const Path& build) {
    const Path recording = build / "suites.fulcrum";
    wait_for(Words{fulcrum_path(), "coverage", "--module", "^fulcrum$|_tests$", "-o", recording, "--"} +
             suites_of(build));
    return coverage_report({recording});
}

void compare_lines(const CoverageReport& truth, const CoverageReport& found) {
    std::map<std::string, unsigned> verdicts;
    for (const auto& [place, count] : truth.lines) {
        const auto ours = found.lines.find(place);
        const char* verdict = ours == found.lines.end()             ? "absent"
                              : (ours->second != 0) == (count != 0) ? "the same"
                              : count != 0                          ? "missed, not run"
                                                                    : "run, not missed";
        if (++verdicts[verdict] <= 20 && verdict != std::string("the same"))
            fmt::print("  {}:{} {}\n", place.first, place.second, verdict);
    }
    for (const auto& [verdict, count] : verdicts) {
        const double share = 100.0 * count / static_cast<double>(truth.lines.size());
        fmt::print("-O0: {} of gcov's {} lines are {}\n",
                   verdict == "the same" ? at_least(share, 98, "%") : fmt::format("{:.2f}%", share), truth.lines.size(),
                   verdict);
    }
}

// The instances of a template go together, since only gcov has their symbols.
void compare_functions(const CoverageReport& truth, const CoverageReport& found) {
    const auto by_place = [](const CoverageReport& report) {
        LineCounts calls;
        for (const CoverageReport::Function& function : report.functions)
            calls[{function.file, function.line}] += function.calls;
        return calls;
    };
    const LineCounts ours = by_place(found);
    unsigned present = 0;
    unsigned missed = 0;
    for (const auto& [place, calls] : by_place(truth)) {
        if (calls == 0 || !ours.contains(place)) continue;
        ++present;
        if (ours.at(place) == 0) ++missed, fmt::print("  {}:{} missed\n", place.first, place.second);
    }
    fmt::print("-O2: of {} functions that gcov saw run and that are in the binary, {} are missed\n", present,
               at_most(missed, 0));
}

}  // namespace

void coverage_cost() {
    for (const char* level : {"-O0", "-O2"}) {
        const Path program = build("computes.cpp", {"g++", level, "-g"});
        for (const char* work : {"one_loop", "sorts", "parses"}) {
            const auto rounds = static_cast<long>(5 * 200 / run({program, work, "200"}).seconds);
            const Words command = {program, work, std::to_string(rounds)};
            const double alone = run(command).seconds;
            fmt::print(
                "{} {:<9} takes {:.1f} s, covered is slower by {}, and takes {:.1f} times as long with --counts\n",
                level, work, alone, at_most(slowdown_by(recording_with({"coverage"}), command, 5), 2, "%"),
                run(recording_with({"coverage", "--counts"}) + command).seconds / alone);
        }
    }
    const Path wide = program_of(75'000);
    const Path recording = fresh_path("wide.fulcrum");
    std::vector<double> times(5);
    for (double& time : times) time = run(recording_with({"coverage"}) + Words{wide}).seconds;
    must({fulcrum_path(), "coverage", "-o", recording, "--", wide});
    fmt::print("{:.0f} blocks are set up and written in {}\n", 25 * coverage_report({recording}).totals["blocks_total"],
               at_most(median(times), 2, " s"));
}

void coverage_agreement() {
    // The runtime cannot use gcov's library.
    const Path counting =
        own_build("for-gcov", "-O0 --coverage '-fprofile-exclude-files=^/usr/|src/(runtime|wire|unwind)/'");
    must({"find", counting, "-name", "*.gcda", "-delete"});
    wait_for(suites_of(counting));
    const CoverageReport truth = gcov_report(counting, project_root());
    compare_lines(truth, covered_suites(own_build("unoptimised", "-O0 -g")));
    compare_functions(truth, covered_suites(own_build("covered", "-O2 -g")));
}

}  // namespace fulcrum::testing
