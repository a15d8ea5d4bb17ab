// No run harms an input, an earlier file or another run, and limits that leave room cost no recording.
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

namespace fs = std::filesystem;

// Says "ready", and runs until `stop` exists.
Words held(const Words& mode, const Path& recording, const Path& stop) {
    return Words{fulcrum_path()} + mode + Words{"-o", recording, "--", build("hard_to_see.cpp"), "until_told", stop};
}

TEST(Outputs, RunsThatOverlapKeepTheirOwnRecordings) {
    for (const Words& mode : {Words{"sample"}, Words{"trace", "--last", "1M"}}) {
        const Path recording = fresh_path("shared.fulcrum");
        const Path stop = fresh_path("stop");
        Command first(held(mode, recording, stop));
        ASSERT_TRUE(first.wait_for_output("ready"));
        const Result second = run(Words{fulcrum_path()} + mode + Words{"-o", recording, "--", "sh", "-c", "exit 7"});
        const Path stored = source_path("../recordings/sample-format-1.fulcrum");
        EXPECT_TRUE(mentions(run({fulcrum_path(), "merge", stored, "-o", recording}).err, "another run"));
        write_file(stop, "");
        EXPECT_TRUE(mentions(first.finish().err, "busy"));
        EXPECT_EQ(report({recording}).exit, 0);
        const Path other = Path(recording).replace_extension("1.fulcrum");
        EXPECT_TRUE(mentions(second.err, other));
        EXPECT_EQ(report({other}).exit, 7);
    }
}

TEST(Outputs, LinkIsFollowedAndStays) {
    const Path to_output = fresh_path("link");
    fs::create_symlink("/proc/self/fd/1", to_output);
    const Path captured = fresh_path("captured");
    write_file(captured, must({fulcrum_path(), "sample", "-o", to_output, "--", "true"}));
    EXPECT_TRUE(fs::is_symlink(to_output));
    EXPECT_TRUE(report({captured}).complete);
    EXPECT_TRUE(mentions(must({fulcrum_path(), "view", captured, "--no-open", "-o", to_output}), "<html"));
    EXPECT_TRUE(fs::is_symlink(to_output));

    const Path to_file = fresh_path("link");
    fs::create_symlink(captured, to_file);
    run({fulcrum_path(), "sample", "-o", to_file, "--", "false"});
    EXPECT_TRUE(fs::is_symlink(to_file));
    EXPECT_EQ(report({captured}).exit, 1);
}

TEST(Outputs, ProgramsOwnFilesAreNotTaken) {
    const Path input = fresh_path("input");
    write_file(input, "precious");
    const Result result = run({fulcrum_path(), "sample", "-o", input, "--", "cat", input});
    EXPECT_EQ(result.status, 125);
    EXPECT_TRUE(mentions(result.err, "-o"));
    EXPECT_EQ(contents(input), "precious");
}

TEST(Outputs, NewBuildCopiedOverTheProgramLosesNoName) {
    const std::string script = R"(cp "$1" "$0"; "$0" child
        for i in $(seq 30); do cp "$2" "$0"; "$0" --version; cp /bin/true "$0"; "$0"; done)";
    const Profiled run = profile({"sample", "--frequency", "4000"},
                                 {"sh", "-c", script, fresh_path("rebuilt"), build("hard_to_see.cpp"), fulcrum_path()});
    EXPECT_EQ(run.status, 0);
    EXPECT_GT(run.report.function("child_work").total, 0.05);
}

TEST(Limits, OfABatchSystemLeaveRoom) {
    for (const char* mode : {"sample", "trace", "causal"}) {
        const Profiled run = profile({mode}, {build("hard_to_see.cpp"), "child"},
                                     {"prlimit", "--as=4000000000", "--fsize=500000000", fulcrum_path()});
        EXPECT_GT(run.report.function("child_work").total, 0.05) << mode;
    }
}

TEST(Limits, OnDescriptorsCostNoRecording) {
    const Words many = {"sh", "-c", R"(for i in $(seq 80); do sleep 0.3 & done; "$0" child; wait)",
                        build("hard_to_see.cpp")};
    for (const char* mode : {"sample", "causal"}) {
        const Profiled run = profile({mode}, many, {"prlimit", "--nofile=64", fulcrum_path()});
        EXPECT_EQ(run.status, 0) << run.err;
        EXPECT_GT(run.report.function("child_work").total, 0.05) << mode;
    }
    const Result refused = run({"prlimit", "--nofile=12", fulcrum_path(), "causal", "--", "echo", "ran"});
    EXPECT_EQ(refused.out, "");
    EXPECT_TRUE(mentions(refused.err, "ulimit -n"));
}

}  // namespace
}  // namespace fulcrum::testing
