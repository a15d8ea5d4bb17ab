// What an experiment speeds up, and how its gain is counted.
#include <thread>

#include "support/expect.h"

namespace fulcrum::testing {
namespace {

constexpr const char* structures = "structures.cpp";

Report causal(const Words& options, const Words& arguments) {
    return profile(Words{"causal", "--speedups", "50"} + options, Words{build(structures)} + arguments).report;
}

bool has_two_processors() { return std::thread::hardware_concurrency() >= 2; }

TEST(Targets, GainCountsForTheShareOfTheRunInWhichTheCodeRuns) {
    const Gain first = causal({"--function", "^first$"}, {"phases", "500"}).gain("first");
    EXPECT_NEAR(first.gain, 25, 12);
    EXPECT_NEAR(first.share_of_run, 50, 20);
}

TEST(Targets, EachPointHasItsOwnRanking) {
    if (!has_two_processors()) GTEST_SKIP() << "needs two processors";
    const Report report = causal({"--by", "function"}, {"two_points", "1000"});
    EXPECT_NEAR(report.gain_in("left", "throughput", "first").gain, 50, 15);
    EXPECT_NEAR(report.gain_in("left", "throughput", "second").gain, 0, 20);
    EXPECT_NEAR(report.gain_in("right", "throughput", "second").gain, 50, 15);
}

TEST(Targets, LossIsReportedAsContention) {
    if (!has_two_processors()) GTEST_SKIP() << "needs two processors";
    const Profiled run =
        profile({"causal", "--function", "^second$", "--speedups", "75"}, {build(structures), "contends", "1200"});
    EXPECT_LT(run.report.gain("second", 75).gain, -30);
    EXPECT_EQ(run.report.gain("second", 75).verdict, "contention");
    EXPECT_TRUE(mentions(run.err, "contention"));
}

TEST(Targets, CalleesCountOnlyWhenAskedFor) {
    const Words nested = {"nested", "250"};
    EXPECT_NEAR(causal({"--function", "^outer$"}, nested).gain("outer").gain, 10, 9);
    EXPECT_NEAR(causal({"--function", "^outer$", "--inclusive"}, nested).gain("outer").gain, 30, 10);
    const std::string call = std::string(structures) + ":" + std::to_string(line_marked(structures, "calls first"));
    EXPECT_NEAR(causal({"--line", call, "--inclusive"}, nested).gain("outer").gain, 20, 10);
}

TEST(Targets, RegionIsSpedUpWhole) {
    const Report report =
        causal({"--region", "guarded", "--region", "pushed", "--region", "absent"}, {"nested", "350"});
    EXPECT_NEAR(report.gain("guarded").gain, 30, 12);
    EXPECT_NEAR(report.gain("pushed").gain, 20, 12);
    EXPECT_EQ(report.gain("pushed").by, "region");
    EXPECT_TRUE(mentions(report.warnings, "No sample counted for --region absent"));
}

TEST(Targets, ExcludedCodeCountsForItsCaller) {
    const Report report = causal(
        {"--by", "function", "--exclude-function", "^first$", "--scope-function", "first|outer"}, {"nested", "250"});
    ASSERT_EQ(report.gains.size(), 1);
    EXPECT_NEAR(report.gain("outer").gain, 30, 12);
    EXPECT_TRUE(
        mentions(causal({"--exclude-file", "/programs/"}, {"nested", "20"}).warnings, "No sample was in scope"));
}

TEST(Targets, LibraryIsTriedWholeOrLookedInto) {
    const Path library = build("plugin.cpp", {"g++", "-O2", "-g", "-shared", "-fPIC", "-DNAME=inside", "-DFIXED_WORK"});
    const Words program = {"library", "250", library};
    const Report whole = causal({"--module", "plugin"}, program);
    ASSERT_EQ(whole.gains.size(), 1);
    EXPECT_EQ(whole.gains[0].by, "module");
    EXPECT_NEAR(whole.gains[0].gain, 37, 13);
    EXPECT_NEAR(causal({"--scope-module", "plugin", "--by", "function"}, program).gain("inside").gain, 37, 13);
    EXPECT_TRUE(mentions(causal({}, {"library", "50", library}).warnings, "--scope-module looks inside"));
}

TEST(Targets, ProbesResolveRoundsThatTicksCannot) {
    if (!has_two_processors()) GTEST_SKIP() << "needs two processors";
    const Report named = causal({"--function", "^brief_"}, {"fine", "800"});
    EXPECT_TRUE(named.gain("brief_longer").timed_by_probes);
    EXPECT_NEAR(named.gain("brief_longer").gain, 30, 14);
    EXPECT_NEAR(named.gain("brief_shorter").gain, 0, 14);
    EXPECT_FALSE(mentions(named.warnings, "cannot resolve"));
    EXPECT_TRUE(mentions(causal({}, {"fine", "200"}).warnings, "--function and --region time code with probes"));
}

TEST(Targets, StopsOnceConfidentAndLetsTheProgramRunOn) {
    const Profiled run = profile({"causal", "--until-confident", "--runs", "200", "--by", "function"},
                                 {build("two_stages.cpp"), "in_turn", "100"});
    EXPECT_EQ(run.status, 0);
    EXPECT_LT(std::ranges::count(run.out, '\n'), 100);
    EXPECT_TRUE(mentions(run.report.warnings, "was settled after"));
    EXPECT_EQ(run.report.gains[0].function, "longer");
}

}  // namespace
}  // namespace fulcrum::testing
