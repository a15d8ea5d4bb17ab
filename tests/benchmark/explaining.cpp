// How well explain predicts, what recording costs, and how the analysis grows.
#include <fmt/core.h>

#include <cmath>

#include "benchmark/parts.h"
#include "support/clusters.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

double seconds_of(const Words& command) { return run(command).seconds; }

// `changed` is the same run with the change really made.
void compare(const std::string& title, const Words& recorded, const Words& question, const Words& changed) {
    std::vector<double> truths(5);
    for (double& truth : truths) truth = 100 * (1 - seconds_of(changed) / seconds_of(recorded));
    const Fields found = trace_report(Words{profile({"explain"}, recorded).recording} + question);
    fmt::print("{:<40} real {:5.1f}, predicted {:5.1f} ({:.1f} to {:.1f}), off by {}\n", title, median(truths),
               found["scenario/gain"], found["scenario/low"], found["scenario/high"],
               at_most(std::abs(found["scenario/gain"] - median(truths)), 6));
}

// Of a run of `fulcrum`, less its summary at the end.
double slowdown_of(const Words& command, size_t runs) {
    const Words timed =
        Words{"bash", "-c",
              R"(from=$EPOCHREALTIME; "$@" >/dev/null; echo "$EPOCHREALTIME $from" | awk '{print $1 - $2}')", "bash"} +
        command;
    return median_slowdown([&] { return std::stod(must(timed)); },
                           [&] { return std::stod(must(recording_with({"explain"}) + timed)); }, runs);
}

}  // namespace

void explain_accuracy() {
    const Path stages = build("two_stages.cpp");
    for (const std::string arrangement : {"barrier", "spin", "processes"}) {
        const Words program = {stages, arrangement, "150"};
        compare(arrangement + ", the longer stage", program, {"--what-if=^longer$=50"}, program + Words{"0.5", "1"});
        compare(arrangement + ", the shorter stage", program, {"--what-if=^shorter$=50"}, program + Words{"1", "0.5"});
        compare(arrangement + ", both", program, {"--what-if=^(longer|shorter)$=50"}, program + Words{"0.5", "0.5"});
    }
    const Words barrier = {stages, "barrier", "150"};
    compare("barrier, on two processors", Words{"taskset", "-c", "0"} + barrier, {"--processors=2"}, barrier);
    const Words job = mpirun("openmpi") + Words{build_with_mpi("openmpi", "stages_mpi.cpp"), "150"};
    compare("MPI, the uneven stage", job, {"--what-if=^uneven$=50"}, job + Words{"0.5"});
    compare("MPI, the even stage", job, {"--what-if=^even$=50"}, job + Words{"1", "0.5"});
    compare("MPI, a stage off the path", job, {"--what-if=^prepare$=50"}, job + Words{"1", "1", "0.5"});
}

void explain_cost() {
    fmt::print("One thread computing: slower by {}\n",
               at_most(slowdown_of({build("two_stages.cpp"), "in_turn", "150"}, 9), 2, "%"));
    write_file(scratch() / "unit.cpp",
               "#include <map>\n#include <string>\nint f(std::map<std::string, int>& m) { return m[\"a\"]; }\n");
    write_file(scratch() / "units.mk", "all: $(addsuffix .o, $(shell seq 20))\n%.o:\n\tg++ -O2 -c unit.cpp -o $@\n");
    fmt::print("A build of 20 files, two at a time: slower by {}\n",
               at_most(slowdown_of({"make", "-rB", "-j2", "-f", "units.mk"}, 7), 5, "%"));
    const std::string redis = R"(redis-server --port 0 --unixsocket redis.socket --save '' --logfile /dev/null &
        until redis-cli -s redis.socket ping >/dev/null 2>&1; do sleep 0.01; done
        redis-benchmark -s redis.socket -c 1 -t incr -n 150000; kill $!; wait)";
    fmt::print("Redis with one client: slower by {}\n", at_most(slowdown_of({"sh", "-c", redis}, 9), 10, "%"));
}

// Each round has two writes and two reads.
void explain_scale() {
    for (const long rounds : {250'000, 2'500'000}) {
        const Path recording = fresh_path("chatter.fulcrum");
        must({fulcrum_path(), "explain", "-o", recording, "--",
              build("handovers.cpp", {"g++", "-O2", "-g", "-fopenmp"}), "chatter", std::to_string(rounds)});
        Command reporting({fulcrum_path(), "report", "--json", recording});
        const double peak = peak_megabytes_until_end(reporting);
        const Result result = reporting.finish();
        fmt::print("{:.0f} hand-overs, {} MB: analysed in {} and {}\n", fields_of(result.out)["replay/steps"],
                   file_size(recording) / 1'000'000, at_most(result.seconds, 10, " s"), at_most(peak, 1024, " MB"));
    }
}

}  // namespace fulcrum::testing
