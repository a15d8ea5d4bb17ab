// Choosing what to trace, throttling, windows of time, and what the report says of durations.
#include <csignal>

#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

Traced trace_case(const Words& options, const std::string& name) {
    return trace(options, {build("nesting.cpp"), name});
}

Words names_in(const Traced& traced) {
    Words names;
    for (const Fields& row : traced.list("functions")) names.push_back(row.text("name"));
    std::ranges::sort(names);
    return names;
}

TEST(Options, SelectAndExclude) {
    EXPECT_EQ(names_in(trace_case({"--function", "twice", "--function", "^t::le"}, "plain")),
              (Words{"t::leaf", "t::twice"}));
    EXPECT_EQ(names_in(trace_case({"--function", "^t::", "--exclude-function", "leaf|plain"}, "plain")),
              (Words{"t::recurse", "t::twice"}));
    EXPECT_EQ(names_in(trace_case({"--min-size", "33", "--function", "leaf|main"}, "plain")), Words{"main"});
    EXPECT_EQ(names_in(trace_case({"--max-size", "32", "--function", "leaf|main"}, "plain")), Words{"t::leaf"});
    const Words unoptimised = {build("nesting.cpp", {"g++", "-O0", "-g"}), "plain"};
    EXPECT_EQ(names_in(trace({"--file", "work\\.h$"}, unoptimised)), Words{"run_case"});
    EXPECT_EQ(names_in(trace({"--exclude-file", "^/usr/|nesting"}, unoptimised)), Words{"run_case"});
}

TEST(Options, SomeCodeIsSparedFromTheLeastSize) {
    const Words huge = {"--min-size", "1M"};
    EXPECT_EQ(names_in(trace_case(huge + Words{"--keep-function", "^t::leaf"}, "plain")), Words{"t::leaf"});
    EXPECT_EQ(names_in(trace_case(huge + Words{"--keep-callers-of", "^t::twice$"}, "plain")), Words{"t::plain"});
    const Words all = names_in(trace_case({}, "plain"));
    EXPECT_EQ(names_in(trace_case(huge + Words{"--keep-module", "nesting"}, "plain")), all);
    EXPECT_TRUE(trace_case(huge + Words{"--keep-file", "nesting.cpp"}, "plain").has_function("t::leaf"));
}

TEST(Options, SamplesHaveAWindowOfTheirOwn) {
    const Path program = build_text("stages.c", R"(#include <unistd.h>
int early(void) { return usleep(1000) + 1; }
int late(void) { return usleep(1200000) + 1; }
int main(void) { return early() - late(); }
)",
                                    {"gcc", "-O0", "-g"});
    const Traced run = trace({"--sample", "--sample-delay", "0.5", "--sample-duration", "0.4"}, {program});
    EXPECT_EQ(run.function("early")["calls"], 1);
    EXPECT_GE(run.function("late")["total_seconds"], 1.1);
    const Fields thread = run.list("sampled/threads").at(0);
    EXPECT_GT(thread["wait_seconds"], 0);
    EXPECT_LE(thread["wait_seconds"], 0.5);
}

TEST(Options, InterfacesHaveCurvesOfTheirOwn) {
    const Traced traced = trace({"--interfaces", "lo"}, {"/usr/bin/python3", "-c", R"(import socket, time
own = socket.socket(type=socket.SOCK_DGRAM)
own.bind(("127.0.0.1", 0))
for _ in range(200):
    own.sendto(bytes(1000), own.getsockname())
    own.recv(1000)
    time.sleep(0.001)
)"});
    const Path database = fresh_path("traffic.db");
    must({fulcrum_path(), "export", traced.recording, "--format", "sqlite", "-o", database});
    EXPECT_EQ(must({"sqlite3", database,
                    "SELECT name FROM metrics WHERE name LIKE 'lo: %sent%' GROUP BY name HAVING max(value) > 0"}),
              "lo: packets sent a second\nlo: sent, MB/s\n");
    EXPECT_TRUE(mentions(run({fulcrum_path(), "trace", "--interfaces", "absent0", "--", "true"}).err,
                         "no network interface absent0"));
}

TEST(Options, WhatMatchesNothingIsExplained) {
    EXPECT_TRUE(
        mentions(trace_case({"--function", "leaff"}, "plain").warnings(), "--function leaff matched no function"));
    EXPECT_TRUE(mentions(trace_case({"--module", "libabsent"}, "plain").warnings(), "--module libabsent matched"));
    EXPECT_TRUE(mentions(trace_case({"--file", "absent"}, "plain").warnings(), "--file absent matched"));
    EXPECT_TRUE(mentions(trace_case({"--exclude-module", "nesting"}, "plain").warnings(), "no function to trace"));
    EXPECT_TRUE(mentions(trace_case({"--function", "t::nap"}, "plain").warnings(), "No traced function was called"));
    EXPECT_TRUE(mentions(trace_case({"--stopped"}, "plain").warnings(), "FULCRUM_START"));
    const Traced sealed = trace({}, {build("known_split.cpp", {"g++", "-O2", "-static"})});
    EXPECT_EQ(sealed.status, 0);
    EXPECT_TRUE(mentions(sealed.warnings(), "statically linked"));
}

TEST(Options, ExclusionThatMatchesNothingIsNamed) {
    for (const char* mode : {"trace", "causal"}) {
        for (const std::string option : {"--exclude-function", "--exclude-module"}) {
            const Profiled run = profile({mode, option, "misspelt"}, {build("resources.cpp"), "threads"});
            EXPECT_TRUE(mentions(run.report.warnings, option + " misspelt matched no")) << mode;
        }
    }
}

TEST(Options, BadOnesAreRefusedBeforeAnythingRuns) {
    for (const auto& [options, cause] :
         std::vector<std::pair<Words, std::string>>{{{"--module", "("}, "not a regular expression"},
                                                    {{"--last", "lots"}, "not a size"},
                                                    {{"--last", "-1"}, "not a size"},
                                                    {{"--last", "10K"}, "too small"},
                                                    {{"--frequency", "100"}, "--sample"},
                                                    {{"--last", "1M", "-o", "/dev/null"}, "ordinary file"}}) {
        const Result result = run(Words{fulcrum_path(), "trace"} + options + Words{"--", "echo", "ran"});
        EXPECT_EQ(result.status, 125) << cause;
        EXPECT_EQ(result.out, "");
        EXPECT_TRUE(mentions(result.err, cause));
    }
}

TEST(Options, ListRunsNothingAndGivesReasons) {
    const std::string listed =
        must({fulcrum_path(), "trace", "--list", "--exclude-function", "twice", "--", build("nesting.cpp"), "serves"});
    for (const char* part : {" bytes  t::leaf\n", "t::twice: --exclude-function", "_start: it is not entered",
                             "libc.so.6 is not traced: it is not a library of your own"})
        EXPECT_TRUE(mentions(listed, part));
    EXPECT_FALSE(mentions(listed, "no such case"));
}

TEST(Options, LibrariesThatComeAndGoAreTraced) {
    Words command = {build("nesting.cpp"), "plugins"};
    for (const char* name : {"-DNAME=first_work", "-DNAME=second_work"})
        command.push_back(build("plugin.cpp", {"g++", "-O2", "-g", "-shared", "-fPIC", name}));
    for (const Words& options : {Words{}, Words{"--module", "plugin"}, Words{"--function", "_work$"}}) {
        const Traced traced = trace(options, command);
        EXPECT_EQ(traced.function("first_work")["calls"], 3);
        EXPECT_EQ(traced.function("second_work")["calls"], 3);
    }
    EXPECT_FALSE(trace({"--exclude-module", "plugin"}, command).has_function("enter"));
}

TEST(Options, LibraryCalls) {
    for (const Words& compiler :
         {Words{"g++", "-O2", "-g"}, Words{"clang++", "-O0", "-g"}, Words{"g++", "-O2", "-g", "-fno-plt"}}) {
        const Traced traced = trace({"--library-calls"}, {build("nesting.cpp", compiler), "libraries"});
        EXPECT_EQ(traced.function("getppid")["timed_calls"], 5);
        EXPECT_EQ(traced.function("t::compares").text("callers/0/name"), "qsort");
        EXPECT_EQ(traced.function("usleep")["timed_calls"], 2);
        EXPECT_GE(traced.function("usleep")["total_seconds"], 0.199);
        EXPECT_EQ(traced.function("usleep").find("callers", "name", "t::dozes")["calls"], 1);
        EXPECT_GE(traced.function("t::uses_libraries")["self_seconds"], 0.08)
            << "the work after a call is not the call's";
    }
}

TEST(Options, TinyHotFunctionsAreThrottledAndNamed) {
    const Traced traced = trace_case({}, "threads");
    EXPECT_EQ(traced.out, must({build("nesting.cpp"), "threads"}));
    EXPECT_EQ(traced.function("t::leaf").text("partial"), "true");
    EXPECT_GT(traced.function("t::leaf")["calls"], 0);
    EXPECT_LT(traced.function("t::leaf")["calls"], 1'000'000);
    EXPECT_TRUE(mentions(traced.warnings(), "t::leaf"));
    EXPECT_EQ(traced.function("t::tiny_calls").text("partial"), "false");
    EXPECT_EQ(traced.paths()["recurse"], 12);
    EXPECT_EQ(trace_case({"--every-call"}, "threads").function("t::leaf")["calls"], 8'000'004);
}

TEST(Options, RecursionThatDoesRealWorkIsNotThrottled) {
    EXPECT_EQ(trace_case({}, "slow_recursion").function("t::walks")["calls"], 4095);
}

TEST(Options, EachThreadHasItsCreatorAndJoiner) {
    const Traced traced = trace_case({}, "joins");
    ASSERT_EQ(traced.list("threads").size(), 61);
    for (const Fields& thread : traced.list("threads"))
        EXPECT_EQ(thread.text("joiner_tid"), thread.text("creator_tid"));
}

TEST(Options, DurationsAndTheSlowestCall) {
    const Traced traced = trace_case({}, "serves");
    const Fields request = traced.function("t::request");
    EXPECT_EQ(request["calls"], 300);
    EXPECT_NEAR(request["mean_seconds"], request["total_seconds"] / 300, 1e-6);
    EXPECT_LT(request["median_seconds"], 0.02);
    EXPECT_GT(request["p99_seconds"], 0.029);
    EXPECT_LT(request["p99_seconds"], request["slowest/0/seconds"]);
    EXPECT_GE(request["slowest/0/seconds"], 0.299);
    EXPECT_GT(request["slowest/0/start_seconds"], 0.06);
    EXPECT_LT(request["slowest/0/start_seconds"], traced["seconds"] - 0.25);
    EXPECT_EQ(request["slowest/0/tid"], traced["threads/0/tid"]);
    const std::string text = must({fulcrum_path(), "report", traced.recording});
    for (const char* part : {"300 ", "median", "Slowest calls", "Call tree", "t::request", "A probe cost"})
        EXPECT_TRUE(mentions(text, part));
    EXPECT_EQ(trace_report({traced.recording, traced.recording}).function("t::request")["calls"], 600);
}

TEST(Options, ProbeCostIsTakenOut) {
    const Traced traced = trace_case({"--every-call"}, "tiny");
    EXPECT_GT(traced["probe_seconds"], 1e-9);
    EXPECT_GT(traced["overhead_seconds"], 0.5 * 4e6 * traced["probe_seconds"]);
    const Fields thread = traced.list("threads").at(0);
    EXPECT_LT(thread["total_seconds"] + traced["overhead_seconds"],
              thread["end_seconds"] - thread["start_seconds"] + 1e-4);
}

TEST(Options, DelayAndDuration) {
    const Traced late = trace_case({"--delay", "0.3"}, "serves");
    EXPECT_LT(late.function("t::request")["calls"], 300);
    EXPECT_GT(late.function("t::request")["calls"], 100);
    EXPECT_EQ(late.function("main")["calls"], 0);
    EXPECT_GT(late.function("main")["total_seconds"], 0.1);
    const Traced early = trace_case({"--duration", "0.3"}, "serves");
    EXPECT_EQ(early.status, 0);
    EXPECT_LT(early.function("t::request")["calls"], 300);
}

TEST(Options, LastKeepsTheNewest) {
    const Traced traced = trace_case({"--every-call", "--last", "256K", "--sample"}, "long");
    EXPECT_LE(std::filesystem::file_size(traced.recording), 256 * 1024);
    EXPECT_EQ(traced.text("complete"), "true");
    EXPECT_FALSE(traced.has_function("t::plain"));
    EXPECT_EQ(traced.function("t::after")["calls"], 1);
    EXPECT_EQ(traced.function("t::leaf").text("callers/0/name"), "t::tiny_calls");
    EXPECT_LT(traced.function("main")["total_seconds"], traced["seconds"] * 0.9);
    EXPECT_TRUE(mentions(traced.warnings(), "--last dropped"));
}

TEST(Options, FlightRecordingSurvivesFulcrum) {
    const Path recording = fresh_path("run.fulcrum");
    const Path stop = fresh_path("stop");
    Command fulcrum({fulcrum_path(), "trace", "-o", recording, "--every-call", "--last", "256K", "--", "sh", "-c",
                     R"(until test -e "$1"; do "$0" uneven; done; echo finished)", build("nesting.cpp"), stop});
    ASSERT_TRUE(eventually([&] {
        return run({fulcrum_path(), "report", recording}).out.find("--last dropped") != std::string::npos;
    }));
    kill(fulcrum.pid(), SIGKILL);
    fulcrum.finish();
    write_file(stop, "");
    EXPECT_TRUE(fulcrum.wait_for_output("finished"));
    EXPECT_GT(trace_report({recording}).function("t::leaf")["calls"], 1000);
}

TEST(Options, WorksForAnOrdinaryUserWithoutPerf) {
    const Traced traced = trace({"--memory"}, {build("nesting.cpp"), "plain"},
                                as_ordinary_user() + without_perf() + Words{install("user")});
    EXPECT_EQ(traced.function("t::leaf")["calls"], 6);
    EXPECT_EQ(traced.warnings(), "");
}

}  // namespace
}  // namespace fulcrum::testing
