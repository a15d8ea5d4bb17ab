// Waits on the outside world, latency, and programs that are paced.
#include "causal/contrast.h"

namespace fulcrum::testing {
namespace {

class OutsideWait : public ::testing::TestWithParam<std::string> {};

TEST_P(OutsideWait, IsPausedAndIsACandidate) {
    REQUIRE_TWO_PROCESSORS();
    const Path program = build_steady("outside_waits.cpp");
    // Other load slows the one that needs a processor, unevenly, so it takes more experiments.
    Words words = {program, GetParam(), GetParam() == "wait_in_kernel" ? "600" : "250"};
    std::optional<Command> peer;
    if (GetParam() == "wait_for_peer" || GetParam() == "wait_in_stream" || GetParam() == "wait_in_open") {
        const Path pipe = fresh_path("pipe");
        must({"mkfifo", pipe});
        ASSERT_TRUE(peer.emplace(Words{program, "slow_server", "0", "", pipe}).wait_for_output("\n"));
        words = words + Words{peer->output_so_far(), pipe};
    }
    // The run has time for only a few experiments, so templates with the name among their arguments must not match.
    const Profiled run = profile(experiment({"--function", "^(" + GetParam() + "|meanwhile)$"}), words);
    EXPECT_EQ(run.status, 0);
    EXPECT_TRUE(is_large(run.report.gain(GetParam())));
    // It would seem to gain as much, if the wait were not paused.
    EXPECT_TRUE(is_small(run.report.gain("meanwhile")));
}

INSTANTIATE_TEST_SUITE_P(Causal, OutsideWait,
                         ::testing::Values("wait_asleep", "wait_for_condition", "wait_for_future", "wait_in_poll",
                                           "wait_in_select", "wait_for_peer", "wait_in_stream", "wait_in_open",
                                           "wait_in_kernel"),
                         [](const auto& test) { return test.param; });

TEST(Causal, TimedWaitReadsItsDeadlineOnlyOnce) {
    EXPECT_EQ(
        profile({"causal", "--function", "^meanwhile$"}, {build("outside_waits.cpp"), "moves_deadlines", "12"}).out,
        "12\n");
}

TEST(Causal, SignalEndsASelectThatWasLengthened) {
    const Profiled run = profile({"causal", "--function", "^meanwhile$", "--speedups", "75"},
                                 {build("outside_waits.cpp"), "selects", "80"});
    EXPECT_GT(std::stoi(run.out), 0);
    EXPECT_TRUE(run.out.ends_with(" 0\n")) << run.out;
}

TEST(Causal, FindsAWaitForTheDiskUnguided) {
    const Words program = {build("outside_waits.cpp"), "wait_for_disk", "200", fresh_path("synced")};
    EXPECT_TRUE(is_large(profile(experiment({"--by", "function"}), program).report.gain("wait_for_disk")));
}

class Latency : public ::testing::TestWithParam<Words> {};

// A request takes 20 ms of processor time, and the next comes 60 ms after it.
TEST_P(Latency, IsPredictedAcrossThreadsWhereThroughputIsPaced) {
    const Report report = profile(experiment({"--function", "^serve$"}),
                                  {build_steady("queue.cpp", GetParam()), "steady", "45", "60", "20"})
                              .report;
    const Gain latency = report.gain_in("request", "latency", "serve");
    EXPECT_TRUE(is_large(latency));
    EXPECT_TRUE(is_small(report.gain_in("request", "throughput", "serve")));
    // Coz's counters are only looked at now and then.
    EXPECT_GT(report.point("request").latency, 0.01);
    EXPECT_LT(report.point("request").latency, 0.2);
    const bool has_ids = GetParam().back() != "-DUSE_COZ";
    ASSERT_EQ(latency.percentiles.empty(), !has_ids);
    if (!has_ids) return;
    EXPECT_GT(100 * (1 - latency.percentiles[0].second / latency.percentiles[0].first), between_gains);
}

INSTANTIATE_TEST_SUITE_P(Causal, Latency,
                         ::testing::Values(Words{"clang++", "-O0", "-g"}, Words{"g++", "-O2", "-g", "-DUSE_COZ"}));

TEST(Causal, SaysWhenRequestsDoNotEnd) {
    const Report report = profile({"causal"}, {build("queue.cpp"), "never_ending", "500"}).report;
    EXPECT_TRUE(mentions(report.warnings, "began 500 times and ended 0 times"));
}

class Paced : public ::testing::TestWithParam<const char*> {};

// The program's clock evens out any noise. Without the checks, the time taken off the clock would pass for a gain.
TEST_P(Paced, ProgramThatKeepsToAClockIsPromisedNoThroughput) {
    const Words options = experiment({"--line", "queue.cpp:" + std::to_string(line_marked("queue.cpp", "serve"))});
    const Report report = profile(options, {build_steady("queue.cpp"), GetParam(), "360", "15", "2"}).report;
    EXPECT_LE(report.gain_in("request", "throughput", "serve").low, 0);
    EXPECT_TRUE(mentions(report.warnings, " paced "));
}

INSTANTIATE_TEST_SUITE_P(Causal, Paced, ::testing::Values("schedule", "frames"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace fulcrum::testing
