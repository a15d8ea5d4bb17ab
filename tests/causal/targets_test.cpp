// What an experiment speeds up, and how its gain is counted.
#include <sstream>

#include "causal/contrast.h"

namespace fulcrum::testing {
namespace {

constexpr const char* structures = "structures.cpp";

Report causal(const Words& options, const Words& arguments) {
    return profile(experiment(options), Words{build_steady(structures)} + arguments).report;
}

// For work that is shorter than a steady unit, or that must stay on its own lines.
Report causal_as_it_comes(const Words& options, const Words& arguments, const Words& launcher = {}) {
    return profile(experiment(options), Words{build(structures)} + arguments, launcher).report;
}

Path busy_library(const Words& flags = {}) {
    return build("plugin.cpp", Words{"g++", "-O2", "-g", "-shared", "-fPIC", "-DNAME=inside"} + flags);
}

TEST(Targets, GainCountsForTheShareOfTheRunInWhichTheCodeRuns) {
    const Gain first = causal({"--function", "^first$"}, {"phases", "200"}).gain("first");
    EXPECT_TRUE(is_small(first));
    EXPECT_GT(first.gain, 0);
    EXPECT_LT(first.share_of_run, between_gains);
}

// Were the other thread not paused, each function would seem to gain for both points.
TEST(Targets, EachPointHasItsOwnRanking) {
    REQUIRE_TWO_PROCESSORS();
    const Report report = causal({"--function", "^(first|second)$"}, {"two_points", "1200"});
    // A thread that shares its processor with other load gets more of it between pauses, and so seems to gain from any
    // experiment. That cannot reach the gain from its own code.
    for (const auto& [point, own, other] : {std::tuple("left", "first", "second"), {"right", "second", "first"}}) {
        EXPECT_TRUE(is_large(report.gain_in(point, "throughput", own)));
        EXPECT_GT(report.gain_in(point, "throughput", own).gain, report.gain_in(point, "throughput", other).gain);
    }
}

// A round then takes over four times as long.
TEST(Targets, FasterCodeCanBeALoss) {
    REQUIRE_TWO_PROCESSORS();
    EXPECT_LT(causal({"--function", "^second$"}, {"contends", "500"}).gain("second").gain, 0);
}

const Words nested = {"nested", "400"};

TEST(Targets, CalleesCountOnlyWhenAskedFor) {
    EXPECT_TRUE(is_small(causal({"--function", "^outer$"}, nested).gain("outer")));
    EXPECT_TRUE(is_large(causal({"--function", "^outer$", "--inclusive"}, nested).gain("outer")));
    const std::string call = std::string(structures) + ":" + std::to_string(line_marked(structures, "calls first"));
    EXPECT_TRUE(is_large(causal({"--line", call}, nested).gain("outer"))) << "a line means all that it does";
}

TEST(Targets, RegionIsSpedUpWholeAndNoFurther) {
    const Words regions = {"--region", "guarded", "--region", "pushed", "--region", "absent"};
    const Report inside = causal(regions, {"nested", "500"});
    const Report after = causal(regions, {"after_regions", "500"});
    for (const char* name : {"guarded", "pushed"}) {
        EXPECT_EQ(inside.gain(name).by, "region");
        EXPECT_TRUE(is_large(inside.gain(name)));
        EXPECT_TRUE(is_small(after.gain(name)));
    }
    EXPECT_TRUE(mentions(inside.warnings, "No sample counted for --region absent"));
}

TEST(Targets, ExcludedCodeCountsForItsCaller) {
    const Report report =
        causal({"--by", "function", "--exclude-function", "^first$", "--scope-function", "first|outer"}, nested);
    ASSERT_EQ(report.gains.size(), 1);
    EXPECT_TRUE(is_large(report.gain("outer")));
    EXPECT_TRUE(
        mentions(causal({"--exclude-file", "/programs/"}, {"nested", "40"}).warnings, "No sample was in scope"));
}

TEST(Targets, LibraryIsTriedWholeOrLookedInto) {
    const Words program = {"library", "250", busy_library()};
    const Report whole = causal({"--module", "plugin"}, program);
    ASSERT_EQ(whole.gains.size(), 1);
    EXPECT_EQ(whole.gains[0].by, "module");
    EXPECT_TRUE(is_large(whole.gains[0]));
    EXPECT_TRUE(is_large(causal({"--by", "function"}, program).gain("inside")));
    const Report without = causal({"--by", "function", "--exclude-module", "plugin"}, program);
    EXPECT_EQ(std::ranges::count(without.gains, "inside", &Gain::function), 0);
    EXPECT_TRUE(is_large(without.gains.at(0)));
}

TEST(Targets, PackagedLibraryIsTheUsersOnlyIfItsSourceIsHere) {
    const auto is_tried = [](const Words& flags) {
        const Path installed = fresh_path("venv") / "lib/python3.12/site-packages/extension.so";
        std::filesystem::create_directories(installed.parent_path());
        std::filesystem::copy(busy_library(flags), installed);
        const Report report = causal({"--by", "function"}, {"library", "150", installed});
        EXPECT_FALSE(report.gains.empty());
        return std::ranges::count(report.gains, "inside", &Gain::function) != 0;
    };
    EXPECT_TRUE(is_tried({}));
    EXPECT_FALSE(is_tried({"-fdebug-prefix-map=/=/built/elsewhere/"}));
}

TEST(Targets, PreloadedWrapperOfACallIsTried) {
    const Path library = build("own_preload.cpp", {"g++", "-O2", "-g", "-shared", "-fPIC", "-DSLOW_WRITE"});
    const std::string line = "own_preload.cpp:" + std::to_string(line_marked("own_preload.cpp", "slows a write"));
    const Words program = {"env", "LD_PRELOAD=" + library.string(), build(structures), "writes", "3000"};
    EXPECT_TRUE(is_large(profile(experiment({"--line", line}), program).report.gains.at(0)));
}

TEST(Targets, RoundsShorterThanATickAreResolved) {
    const Words fine = {"fine_in_turn", "1000"};
    const Report by_function = causal_as_it_comes({"--function", "^brief"}, fine);
    EXPECT_TRUE(by_function.gain("brief_longer").timed_by_probes);
    EXPECT_TRUE(is_large(by_function.gain("brief_longer")));
    EXPECT_TRUE(is_small(by_function.gain("briefest")));
    EXPECT_TRUE(is_large(causal_as_it_comes({}, fine, without_perf() + Words{fulcrum_path()}).gain("brief_longer")));
}

// Waking a thread takes a part of such a round, so the line is drawn lower.
constexpr double between_brief_gains = between_gains / 2;

TEST(Targets, BriefRoundsSideBySideAreResolvedByLine) {
    REQUIRE_TWO_PROCESSORS();
    const Report report = causal_as_it_comes({"--function", "^brief", "--by", "line"}, {"lopsided", "1500"});
    EXPECT_GT(report.gain("brief_longer").gain, between_brief_gains);
    EXPECT_LT(report.gain("briefest").gain, between_brief_gains);
}

// Other load makes threads that spin lose whole turns. The intervals widen then, but must not rule out the truth.
TEST(Targets, BriefRoundsThatSpinAreResolvedByLine) {
    REQUIRE_TWO_PROCESSORS();
    const Report report = causal({"--function", "^brief", "--by", "line"}, {"lopsided_spinning", "1500"});
    EXPECT_GT(report.gain("brief_longer").high, between_brief_gains);
    EXPECT_LT(report.gain("briefest").low, between_brief_gains);
}

// One thread does nothing but poll.
TEST(Targets, LoopThatOnlyPollsIsNone) {
    REQUIRE_TWO_PROCESSORS();
    const Report report = causal({"--by", "function"}, {"polls", "40"});
    EXPECT_GT(report.share("await_round"), 0.1);
    EXPECT_EQ(report.gains.at(0).function, "first");
    for (const Gain& gain : report.gains)
        EXPECT_TRUE(gain.function != "await_round" || gain.processor_time < report.function("await_round").self / 4);
}

TEST(Targets, ProgramThatSwitchesOftenIsToldItsGainAndItsCost) {
    const Profiled run = profile(experiment({"--function", "^brief_shorter$", "--by", "line"}),
                                 {build(structures), "chatters", "15000"});
    // Only one thread runs at a time, so the true gain follows the function's part of the run, which other load
    // lessens. That load also changes how long a wake-up takes from phase to phase, which widens the interval.
    const double true_gain = 90 * run.report.function("brief_shorter").self / run.report.seconds;
    EXPECT_GT(run.report.gain("brief_shorter").high, true_gain * 2 / 3);
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", run.recording}), "The profiler adds"));
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", "--json", run.recording}), "\"margin\""));
}

// The first thread is paused for some tenths of a second in all.
TEST(Targets, PauseIsNotTheProgramsProcessorTime) {
    REQUIRE_TWO_PROCESSORS();
    std::istringstream left_out(
        profile(experiment({"--function", "^second$"}), {build_steady(structures), "reads_clocks", "400"}).out);
    for (const char* clock : {"the thread's", "the process's", "clock", "getrusage", "times"}) {
        double seconds = 0;
        left_out >> seconds;
        EXPECT_GT(seconds, 0.05) << clock;
    }
}

TEST(Targets, FunctionIsTriedWhereItsLinesAreEachTooSmall) {
    const Gain best = causal_as_it_comes({}, {"spreads", "1200"}).gains.at(0);
    EXPECT_EQ(best.by, "function");
    EXPECT_EQ(best.function, "spread_out");
    const Report by_line = causal_as_it_comes({"--by", "line"}, {"spreads", "300"});
    EXPECT_FALSE(by_line.gains.empty());
    for (const Gain& gain : by_line.gains) EXPECT_EQ(gain.by, "line");
}

// A program that keeps time is settled however noisy the machine is, if a run has room for several experiments.
TEST(Targets, StopsOnceConfidentAndLetsTheProgramRunOn) {
    const Profiled run = profile(experiment({"--until-confident", "--runs", "20", "--function", "^first$"}),
                                 {"sh", "-c", R"("$0" keeps_time 300; echo done)", build_steady(structures)});
    EXPECT_EQ(run.status, 0);
    EXPECT_TRUE(run.out.ends_with("done\n"));
    EXPECT_LT(std::ranges::count(run.out, '\n'), 20);
    EXPECT_TRUE(mentions(run.report.warnings, "was settled after"));
    EXPECT_EQ(run.report.gain("first").verdict, "paced");
}

}  // namespace
}  // namespace fulcrum::testing
