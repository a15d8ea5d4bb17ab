#include "reading/recordings.h"

namespace fulcrum::testing {
namespace {

const Path& slower_relay() {
    static const Path recording =
        profile({"sample"}, {build("relay.cpp", {"g++", "-O1", "-g", "-DMOVED"}), "0.9"}).recording;
    return recording;
}

Fields differences(const Words& arguments) { return fields_of(command(Words{"diff", "--json"} + arguments).out); }

TEST(Diff, MatchesFunctionsAcrossBuildsAndTellsChangeFromNoise) {
    const Fields found = differences({sampled_relay().recording, slower_relay()});
    EXPECT_EQ(found.text("total/verdict"), "slower");
    EXPECT_EQ(found.text("functions/0/name"), "late_step");
    EXPECT_EQ(found.text("functions/0/self/verdict"), "slower");
    EXPECT_NEAR(found["functions/0/total/new_seconds"] - found["functions/0/total/old_seconds"], 0.9, 0.1);
    EXPECT_EQ(found.find("functions", "name", "early_step").text("total/verdict"), "noise");
    // A lambda is named for its line, which has moved.
    for (const Fields& row : found.list("functions")) {
        if (row["total/new_seconds"] > 0.9 && row.text("name").starts_with("main::")) {
            EXPECT_GT(row["total/old_seconds"], 0.1);
        }
    }
    EXPECT_TRUE(
        mentions(must({fulcrum_path(), "diff", slower_relay(), sampled_relay().recording}), "faster   late_step"));
}

TEST(Diff, StrippedCodeOfTwoBuildsIsOneRow) {
    const auto record = [](const char* level) {
        return profile({"sample"}, {build("relay.cpp", {"g++", level, "-s"})}).recording;
    };
    const Fields found = differences({record("-O0"), record("-O2")});
    const Fields stripped = found.find("functions", "name", "[stripped code]");
    EXPECT_GT(stripped["total/old_seconds"], 0.4);
    EXPECT_LE(stripped["total/old_seconds"], found["total/old_seconds"]);
    EXPECT_EQ(stripped.text("self/verdict"), "noise");
}

TEST(Diff, FailsOnlyAboveTheLimit) {
    const Path& usual = sampled_relay().recording;
    const Result regressed = command({"diff", usual, slower_relay(), "--fail-above", "10%"});
    EXPECT_EQ(regressed.status, 1);
    EXPECT_TRUE(mentions(regressed.err, "above the limit of 10%"));
    EXPECT_EQ(command({"diff", usual, slower_relay(), "--fail-above", "5000"}).status, 0);
    EXPECT_EQ(command({"diff", usual, usual, "--fail-above", "0"}).status, 0);
    EXPECT_EQ(command({"diff", usual, slower_relay()}).status, 0);
    EXPECT_EQ(differences({slower_relay(), usual, "--fail-above", "300"}).text("failed"), "false");
}

TEST(Diff, CheckDoesNotPassARunThatBrokeOff) {
    const Path crashed = profile({"sample"}, {"sh", "-c", "exit 3"}).recording;
    const Result result = command({"diff", sampled_relay().recording, crashed, "--fail-above", "10"});
    EXPECT_EQ(result.status, 1);
    EXPECT_TRUE(mentions(result.err, "ended differently"));
}

TEST(Diff, CheckDoesNotPassRunsThatTheClockCut) {
    const Path cut = profile({"sample", "--duration", "0.1"}, {"sleep", "0.6"}).recording;
    const Result result = command({"diff", cut, cut, "--fail-above", "10"});
    EXPECT_EQ(result.status, 1);
    EXPECT_TRUE(mentions(result.err, "--duration"));
}

TEST(Diff, ComparesWaitsAndTracesButNotOneKindWithAnother) {
    const Fields waits = differences({sampled_relay().recording, slower_relay(), "--time", "waiting"});
    EXPECT_GT(waits.find("functions", "name", "main")["total/new_seconds"], 1.2);
    const Path& traced = traced_relay().recording;
    EXPECT_EQ(differences({traced, traced}).find("functions", "name", "late_step")["new_calls"], 10);
    EXPECT_TRUE(mentions(command({"diff", traced, slower_relay()}).err, "in one mode"));
}

}  // namespace
}  // namespace fulcrum::testing
