#include <unistd.h>

#include <csignal>

#include "support/expect.h"

namespace fulcrum::testing {
namespace {

TEST(Tasks, ThreadsGoByTheirNames) {
    const Report report = profile({"sample"}, {build("hard_to_see.cpp"), "names"}).report;
    EXPECT_NEAR(report.thread("cruncher").self, 0.2, 0.04);
    EXPECT_GT(report.thread("dozer").wait, 0.2);
    EXPECT_EQ(report.thread("dozer").process, "hard_to_see");
}

TEST(Tasks, ThreadMayNameItselfBetweenTwoWaits) {
    const Path program = build_text("renames.c", R"(#include <sys/prctl.h>
#include <unistd.h>
int main(void) { return usleep(60000) + prctl(PR_SET_NAME, "later") + usleep(400000); }
)",
                                    {"gcc"});
    EXPECT_GT(profile({"sample", "--frequency", "10"}, {program}).report.thread("later").wait, 0);
}

TEST(Tasks, EveryWayOfStartingWorkIsFollowed) {
    const Report report = profile({"sample"}, {build("hard_to_see.cpp"), "children"}).report;
    EXPECT_NEAR(report.function("child_work").total, 0.8, 0.06);
    EXPECT_EQ(report.warnings.find("runtime"), std::string::npos) << report.warnings;
}

TEST(Tasks, OverAThousandThreadsAtOnce) {
    const Profiled run =
        profile({"sample"}, {build("hard_to_see.cpp"), "many_threads"}, as_ordinary_user() + Words{install("user")});
    EXPECT_EQ(run.status, 0);
    EXPECT_GT(run.report.threads.size(), 1200);
    EXPECT_GT(run.report.function("brief").total, 0.25 * last_number(run.out));
    EXPECT_EQ(run.report.lost_events, 0);
}

TEST(Tasks, ThreadMadeBehindLibcsBackIsSampledFromOutside) {
    REQUIRE_PERF();
    const Report report = profile({"sample"}, {build("hard_to_see.cpp"), "raw_clone"}).report;
    EXPECT_GT(report.function("stranger").total, 0.4);
    EXPECT_NEAR(report.processor_time(), 1, 0.2);
}

// Beside other load a timer may never fire. Deleting it has the same effect.
TEST(Tasks, TimeAfterTheLastTickOfATimerIsNotLost) {
    const Path program = build_text("untimed.c", R"(#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int main(void) {
    for (int timer = 0; timer < 8; ++timer) syscall(SYS_timer_delete, timer);
    while (clock() < CLOCKS_PER_SEC / 5) {}
}
)",
                                    {"gcc"});
    EXPECT_GT(profile({"sample", "--ticks", "timer"}, {program}).report.function("[not sampled]").self, 0.1);
}

TEST(Tasks, TimeWithTheTickBlockedIsReportedAsSuch) {
    const Report report =
        profile({"sample"}, {build("hard_to_see.cpp"), "raw_mask"}, without_perf() + Words{fulcrum_path()}).report;
    EXPECT_GT(report.function("[not sampled]").self, 0.2);
    EXPECT_TRUE(mentions(report.warnings, "never ticked"));
}

TEST(Tasks, ShortWaitsAreNotChargedToALongOne) {
    const Profiled run = profile({"sample"}, {build("hard_to_see.cpp"), "short_waits"});
    const double lasted = std::stod(run.out);
    EXPECT_LT(run.report.function("dozes").wait, 2.3 * lasted);
    EXPECT_GT(run.report.function("naps_briefly").wait, run.report.function("dozes").wait);
}

TEST(Tasks, FrequentSwitchesAreNoticed) {
    REQUIRE_PERF();
    const Profiled run = profile({"sample"}, {build("loads.cpp"), "ping_pong"});
    EXPECT_TRUE(mentions(run.report.warnings, "switch thousands of times"));
    EXPECT_GT(run.report.share("ping_pong"), 0.3);
}

TEST(Tasks, ProcessThatLivesOnIsNamedOrWaitedFor) {
    EXPECT_TRUE(mentions(profile({"sample"}, {"sh", "-c", "sleep 20 & sleep 0.2"}).report.warnings, "sleep (pid"));
    const Report waited =
        profile({"sample", "--wait-children"}, {"sh", "-c", "(sleep 0.2; \"$0\" child) &", build("hard_to_see.cpp")})
            .report;
    EXPECT_NEAR(waited.function("child_work").total, 0.1, 0.03);
    EXPECT_EQ(waited.warnings.find("Still running"), std::string::npos);
}

TEST(Tasks, InnermostFulcrumOwnsAProcess) {
    const Path inner = fresh_path("inner.fulcrum");
    const Report outer =
        profile({"sample"}, {fulcrum_path(), "sample", "-o", inner, "--", build("hard_to_see.cpp"), "child"}).report;
    EXPECT_NEAR(report({inner}).function("child_work").total, 0.1, 0.03);
    EXPECT_FALSE(outer.has_function("child_work"));
    EXPECT_TRUE(mentions(outer.warnings, "another fulcrum"));
}

TEST(Tasks, DelayAndDurationBoundTheRecordingButNotTheProgram) {
    const Words program = {build("hard_to_see.cpp"), "early_and_late"};
    const Profiled start = profile({"sample", "--duration", "0.6"}, program);
    EXPECT_GT(start.seconds, 1.1);
    EXPECT_GE(start.report.seconds, 0.6);
    EXPECT_LT(start.report.seconds, 1);
    EXPECT_TRUE(start.report.has_function("early_work"));
    EXPECT_FALSE(start.report.has_function("late_work"));
    EXPECT_EQ(start.report.exit, 0);

    const Report end = profile({"sample", "--delay", "0.6"}, program).report;
    EXPECT_FALSE(end.has_function("early_work"));
    EXPECT_TRUE(end.has_function("late_work"));
    EXPECT_TRUE(mentions(profile({"sample", "--delay", "30"}, {"true"}).report.warnings, "before --delay had passed"));
}

TEST(Tasks, SetuidProgramIsExplained) {
    // Only root can give a program to someone else, and `su` is root's own.
    const Path program = geteuid() == 0 ? fresh_path("setuid") : "/bin/su";
    if (geteuid() == 0) must({"install", "-m", "4755", "-o", "65534", "/bin/sleep", program});
    EXPECT_TRUE(mentions(profile({"sample"}, {program, "--version"}).report.warnings, "is setuid or setgid"));
}

}  // namespace
}  // namespace fulcrum::testing
