// However a function is left, the trace nests as the program did.
#include <csignal>

#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

using Paths = std::map<std::string, double>;

class Nesting : public ::testing::TestWithParam<Words> {
protected:
    static Traced trace_case(const std::string& name, const Words& options = {}) {
        Traced traced = trace(options + Words{"--every-call", "--exclude-function", "^unseen$"},
                              {build("nesting.cpp", GetParam()), name});
        EXPECT_EQ(traced.status, 0) << traced.err;
        EXPECT_EQ(traced["lost_events"], 0);
        return traced;
    }
};

// A frame that ended late would take in a sleep of 0.1 s.
void expect_brief(const Traced& traced, const std::string& function) {
    EXPECT_GT(traced.function(function)["calls"], 0) << function;
    EXPECT_LT(traced.function(function)["total_seconds"], traced["seconds"] - 0.099) << function;
}

TEST_P(Nesting, CallsAndRecursion) {
    const Traced traced = trace_case("plain");
    EXPECT_EQ(traced.paths(), (Paths{{"plain", 1},
                                     {"plain twice", 2},
                                     {"plain twice leaf", 4},
                                     {"plain recurse", 5},
                                     {"plain recurse leaf", 1},
                                     {"plain leaf", 1}}));
    EXPECT_EQ(traced.function("t::leaf").text("file"), source_path("nesting.cpp"));
    EXPECT_LE(traced.function("t::recurse")["total_seconds"], traced.function("t::plain")["total_seconds"]);
    EXPECT_EQ(traced.warnings(), "");
}

TEST_P(Nesting, TailCallsStayInsideTheirCallers) {
    const Traced traced = trace_case("tails");
    EXPECT_EQ(traced.paths(), (Paths{{"tails", 1},
                                     {"tails hands_on_again", 1},
                                     {"tails hands_on_again hands_on", 1},
                                     {"tails hands_on_again hands_on twice", 1},
                                     {"tails hands_on_again hands_on twice leaf", 2},
                                     {"tails dozes", 1},
                                     {"tails after", 1}}));
    EXPECT_GE(traced.function("t::dozes")["total_seconds"], 0.099);
    EXPECT_GE(traced.function("t::tails")["self_seconds"], 0.199);
}

TEST_P(Nesting, Exceptions) {
    const Traced traced = trace_case("exceptions");
    EXPECT_EQ(traced.paths(), (Paths{{"catches", 1},
                                     {"catches passes", 10},
                                     {"catches passes guarded", 10},
                                     {"catches passes guarded thrower", 10},
                                     {"catches passes guarded leaf", 10},
                                     {"catches after", 10}}));
    expect_brief(traced, "t::passes");
    // The function that catches need not be traced.
    const Traced few = trace_case("exceptions", {"--function", "thrower|t::after"});
    EXPECT_EQ(few.paths(), (Paths{{"thrower", 10}, {"after", 10}}));
    expect_brief(few, "t::thrower");
}

TEST_P(Nesting, Longjmp) {
    const Traced traced = trace_case("longjmp");
    EXPECT_EQ(traced.paths(),
              (Paths{{"lands", 1}, {"lands runs_up", 10}, {"lands runs_up leaps", 10}, {"lands after", 10}}));
    expect_brief(traced, "t::runs_up");
}

TEST_P(Nesting, Cancellation) {
    const Traced traced = trace_case("cancel");
    EXPECT_EQ(traced.paths(), (Paths{{"cancelled", 1}, {"cancelled waits", 1}, {"cancelled leaf", 1}, {"nap", 1}}));
    EXPECT_LT(traced.function("t::cancelled")["total_seconds"], traced.function("main")["total_seconds"] - 0.04);
}

TEST_P(Nesting, SignalHandlersOnEitherStack) {
    EXPECT_EQ(trace_case("signals").paths(), (Paths{{"signals", 1},
                                                    {"signals raises", 3},
                                                    {"signals raises handles", 2},
                                                    {"signals raises handles leaf", 2},
                                                    {"signals raises after", 2},
                                                    {"signals raises escapes", 1},
                                                    {"signals raises escapes leaps", 1},
                                                    {"signals after", 1}}));
}

Paths two_coroutines_under(const std::string& caller) {
    return {{caller, 10},
            {caller + " first", 1},
            {caller + " first yields", 5},
            {caller + " first leaf", 4},
            {caller + " second", 1},
            {caller + " second yields", 5},
            {caller + " second after", 4}};
}

TEST_P(Nesting, CoroutinesHaveOnlyTheTimeInWhichTheyRan) {
    for (const auto& [name, loop, switcher] :
         {std::tuple("contexts", "takes_turns", " schedules"), std::tuple("fibers", "runs_fibers", " resumes")}) {
        const Traced traced = trace_case(name);
        Paths expected = two_coroutines_under(std::string(loop) + switcher);
        expected.insert({{loop, 1}, {std::string(loop) + " nap", 1}});
        EXPECT_EQ(traced.paths(), expected);
        expect_brief(traced, "t::first");
        EXPECT_EQ(traced.function("t::yields")["timed_calls"], 8);
        EXPECT_LE(8 * traced.function("t::yields")["mean_seconds"],
                  traced.function("t::yields")["total_seconds"] * 1.5 + 1e-6);
    }
}

TEST_P(Nesting, CoroutinesThatMoveBetweenThreads) {
    EXPECT_EQ(trace_case("migration").paths(), two_coroutines_under("schedules"));
}

TEST_P(Nesting, StacklessCoroutines) {
    EXPECT_EQ(trace_case("generator").paths(),
              (Paths{{"generates", 1}, {"generates leaf", 3}, {"generates after", 4}}));
}

TEST_P(Nesting, ForkAndExec) {
    const Traced traced = trace_case("processes");
    EXPECT_EQ(
        traced.paths(),
        (Paths{{"in_child", 1}, {"in_child leaf", 1}, {"in_new_program", 1}, {"in_new_program leaf", 1}, {"nap", 1}}));
    expect_brief(traced, "t::in_child");
    const Fields parent = traced.find("threads", "started_by", "exec");
    int children = 0;
    int programs = 0;
    for (const Fields& thread : traced.list("threads")) {
        children += thread.text("started_by") == "fork" && thread["creator_tid"] == parent["tid"] ? 1 : 0;
        programs += thread.text("program").ends_with("/nesting") ? 1 : 0;
    }
    EXPECT_EQ(children, 2);
    EXPECT_EQ(programs, 2);
}

INSTANTIATE_TEST_SUITE_P(Trace, Nesting, ::testing::ValuesIn(usual_builds()));

TEST(Trace, SignalsThatLandInProbesLoseNothingAndCanUnwind) {
    const Traced traced = trace({"--every-call"}, {build("nesting.cpp"), "storm"});
    EXPECT_EQ(traced.function("t::leaf")["calls"], 2'000'000);
    EXPECT_GT(last_number(traced.out), 20);
    EXPECT_EQ(traced.function("t::after")["calls"], last_number(traced.out));
    EXPECT_EQ(std::stoi(traced.out), 0) << "handlers whose backtrace stopped short";
    EXPECT_EQ(traced["lost_events"], 0);
}

TEST(Trace, GoesOnAfterHandlersJumpOutOfProbes) {
    const Traced traced = trace({"--every-call"}, {build("nesting.cpp"), "escapes"});
    EXPECT_EQ(traced.status, 0);
    EXPECT_EQ(traced.paths()["plain twice leaf"], 4);
}

TEST(Trace, ExceptionFromAFaultInAMovedInstructionIsCaught) {
    const Traced traced = trace({}, {build("nesting.cpp", {"g++", "-O2", "-g", "-fnon-call-exceptions"}), "fault"});
    EXPECT_EQ(traced.out, "caught 7\n");
    EXPECT_EQ(traced.paths(), (Paths{{"reads", 1}, {"after", 1}}));
}

TEST(Trace, KilledProgramLosesNoCall) {
    const Traced traced = trace({}, {build("nesting.cpp"), "killed"});
    EXPECT_EQ(traced.status, 128 + SIGKILL);
    EXPECT_EQ(traced.function("t::leaf")["calls"], 6);
    EXPECT_EQ(traced.function("main")["timed_calls"], 0);
}

}  // namespace
}  // namespace fulcrum::testing
