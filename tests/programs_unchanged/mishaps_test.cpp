// Signals, a killed profiler and a full disk.
#include <csignal>

#include "support/expect.h"

namespace fulcrum::testing {
namespace {

class Mishap : public ::testing::TestWithParam<const char*> {
protected:
    Words command() const {
        return {fulcrum_path(), GetParam(), "-o", recording_, "--", build("hard_to_see.cpp"), "until_told", stop_};
    }

    bool wait_until_recorded() const {
        return eventually([&] {
            return run({fulcrum_path(), "report", recording_}).out.find("busy") != std::string::npos;
        });
    }

    Path recording_ = fresh_path("run.fulcrum");
    Path stop_ = fresh_path("stop");
};

TEST_P(Mishap, ProgramRunsOnWhenFulcrumIsKilled) {
    Command fulcrum(command());
    ASSERT_TRUE(wait_until_recorded());
    kill(fulcrum.pid(), SIGKILL);
    EXPECT_EQ(fulcrum.finish().status, 128 + SIGKILL);
    write_file(stop_, "");
    EXPECT_TRUE(fulcrum.wait_for_output("finished"));

    const Report found = report({recording_});
    EXPECT_FALSE(found.complete);
    EXPECT_FALSE(found.exit.has_value());
    EXPECT_GT(found.function("busy").total, 0);
    EXPECT_TRUE(mentions(found.warnings, "cut short"));
}

TEST_P(Mishap, ProgramRunsOnWhenTheRecordingCannotGrow) {
    Command fulcrum(command());
    ASSERT_TRUE(wait_until_recorded());
    // The limit holds for the file behind standard error too.
    const size_t limit = std::max<size_t>(6000, contents(recording_).size() + 1);
    must({"prlimit", "--pid", std::to_string(fulcrum.pid()), "--fsize=" + std::to_string(limit)});
    ASSERT_TRUE(eventually([&] { return contents(recording_).size() >= limit; }));
    write_file(stop_, "");
    const Result result = fulcrum.finish();
    EXPECT_EQ(result.status, 0);
    EXPECT_TRUE(mentions(result.out, "finished"));
    EXPECT_TRUE(mentions(result.err, "File too large"));
    EXPECT_FALSE(report({recording_}).complete);
    EXPECT_GT(report({recording_}).processor_time(), 0);
}

TEST_P(Mishap, CtrlCEndsTheProgramAndKeepsTheRecording) {
    Command fulcrum(command());
    ASSERT_TRUE(wait_until_recorded());
    kill(-fulcrum.pid(), SIGINT);
    EXPECT_EQ(fulcrum.finish().status, 128 + SIGINT);
    EXPECT_TRUE(report({recording_}).complete);
}

INSTANTIATE_TEST_SUITE_P(Unchanged, Mishap, ::testing::Values("sample", "trace", "causal"),
                         [](const auto& test) { return test.param; });

TEST(Unchanged, SignalsSentToFulcrumGoOnToTheProgram) {
    for (const int signal : {SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGINT}) {
        const std::string script =
            "trap 'exit 42' " + std::to_string(signal) + "; echo ready; while :; do sleep 0.05; done";
        Command fulcrum({fulcrum_path(), "sample", "-o", fresh_path("run.fulcrum"), "--", "sh", "-c", script});
        ASSERT_TRUE(fulcrum.wait_for_output("ready"));
        kill(fulcrum.pid(), signal);
        EXPECT_EQ(fulcrum.finish().status, 42) << signal;
    }
}

TEST(Unchanged, StandardStreamsAreTheProgramsOwn) {
    const std::string sample = R"("$0" sample -o "$1" -- )";
    const auto shell = [](const std::string& script) {
        return run({"sh", "-c", script, fulcrum_path(), fresh_path("run.fulcrum")});
    };
    EXPECT_EQ(shell("echo through | " + sample + "cat").out, "through\n");
    EXPECT_EQ(shell(sample + "sh -c 'test -e /proc/$$/fd/0 || test -e /proc/$$/fd/2 || echo closed' <&- 2>&-").out,
              "closed\n");
}

}  // namespace
}  // namespace fulcrum::testing
