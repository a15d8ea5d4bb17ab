// Real programs, in a form that noise cannot change: one function has twenty times the work of the one beside it.
// tests/made_up has the exact figures, and the benchmark holds accuracy.
#include "support/clusters.h"
#include "support/devices.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

Path handovers(const std::string& compiler = "g++") {
    return build_steady("handovers.cpp", {compiler, "-O2", "-g", "-fopenmp"});
}

Fields explained(const Words& options, const Words& program, const Words& launcher = {}) {
    return trace_report({profile(Words{"explain"} + options, program, launcher).recording});
}

double running(const Fields& report, const std::string& name) {
    double time = 0;
    for (const Fields& row : report.list("critical_path"))
        time += row.text("kind") == "running" && row.text("name") == name ? row["seconds"] : 0;
    return time;
}

// Other load adds to the run, but the path still has all of the function's CPU time, and halving that still saves it.
void expect_on_path(const Path& recording, const std::string& function, double seconds) {
    const Fields found = trace_report({recording, "--what-if", "^" + function + "$=90"});
    double total = 0;
    for (const Fields& row : found.list("critical_path")) total += row["seconds"];
    EXPECT_NEAR(total, found["seconds"], found["seconds"] / 20);
    EXPECT_GT(running(found, function), seconds / 2);
    EXPECT_GT(found["scenario/gain"] / 100 * found["replay/seconds"], seconds / 3)
        << must({fulcrum_path(), "report", recording});
}

class Ways : public ::testing::TestWithParam<const char*> {};

TEST_P(Ways, PathFollowsTheHandOver) {
    const Profiled run = profile({"explain"}, {handovers(), GetParam()});
    ASSERT_EQ(run.status, 0) << run.out;
    expect_on_path(run.recording, "longer", 0.4);
    EXPECT_LT(running(trace_report({run.recording}), "shorter"), 0.2);
}

INSTANTIATE_TEST_SUITE_P(Explain, Ways,
                         ::testing::Values("join", "mutex", "condition", "future", "spin", "semaphore", "pipe", "epoll",
                                           "tcp", "unix", "popen", "system", "crash", "team", "tasks"),
                         [](const auto& test) { return test.param; });

TEST(Explain, FollowsLlvmsOpenMp) {
    for (const char* way : {"team", "tasks"})
        expect_on_path(profile({"explain"}, {handovers("clang++"), way}).recording, "longer", 0.4);
}

TEST(Explain, WorksWithoutPerfAndWithoutPrivilege) {
    const Words launcher = as_ordinary_user() + without_perf() + Words{install("user")};
    expect_on_path(profile({"explain"}, {handovers(), "condition"}, launcher).recording, "longer", 0.4);
}

TEST(Explain, BuildNamesTheJobOnThePath) {
    write_file(scratch() / "jobs.mk",
               "all: slow quick\n\t@true\nslow:\n\t@$(P) alone slow.c\nquick:\n\t@true quick.c\n");
    const Words make = {"make", "-s", "-j2", "-f", "jobs.mk", "P=" + handovers().string()};
    const Profiled run = profile({"explain"}, make);
    expect_on_path(run.recording, "longer", 0.4);
    const std::string job = handovers().string() + " alone slow.c";
    EXPECT_GT(trace_report({run.recording}).find("critical_jobs", "command", job)["seconds"], 0.3);
    EXPECT_TRUE(mentions(run.err, "of the critical path: longer"));
    for (const char* mode : {"sample", "trace", "causal"})
        EXPECT_TRUE(mentions(must({fulcrum_path(), "report", profile({mode}, make).recording}), "slow.c")) << mode;
}

TEST(Explain, StaticChildIsOnThePathAsAWhole) {
    const Path program = build_steady("two_stages.cpp", {"g++", "-O2", "-g", "-static"});
    for (const Words& launcher : {Words{fulcrum_path()}, without_perf() + Words{fulcrum_path()}}) {
        const Fields found = explained({}, {"sh", "-c", R"("$0" in_turn 40 >/dev/null; true)", program}, launcher);
        EXPECT_GT(found.find("critical_jobs", "command", program.string() + " in_turn 40")["seconds"], 0.35);
    }
}

TEST(Explain, NamesWaitsOnTheOutsideWorld) {
    const Path named_pipe = fresh_path("requests");
    must({"mkfifo", named_pipe});
    // It writes only once the program has begun to read.
    Command writer(
        {"sh", "-c", R"(exec >"$0"; while [ ! -e "$0.open" ]; do sleep 0.05; done; sleep 0.5; echo line)", named_pipe});
    const Fields found = explained({}, {"sh", "-c", R"(sleep 0.2; exec <"$0"; : >"$0.open"; read line)", named_pipe});
    writer.finish();
    EXPECT_GT(found.find("critical_path", "cause", "a sleep")["seconds"], 0.15);
    EXPECT_EQ(found.find("critical_path", "cause", named_pipe).text("kind"), "outside");
}

TEST(Explain, RequestsComeFromFunctionsRegionsAndMarks) {
    const Fields found = explained({"--latency", "handle", "--latency-region", "serving"}, {handovers(), "requests"});
    for (const char* name : {"handle", "serving", "by id"}) {
        const Fields requests = found.find("requests", "name", name);
        EXPECT_EQ(requests["count"], 10) << name;
        EXPECT_EQ(requests.text("path/0/name"), "longer") << name;
    }
}

TEST(Explain, RuntimesOwnStartIsOnThePathAndNotInTheReplay) {
    const Fields found = explained({}, {"sh", "-c", "for i in $(seq 100); do /bin/true; done"});
    const double own = running(found, "[profiler]");
    EXPECT_GT(own, 0);
    EXPECT_LT(found["replay/seconds"], found["seconds"] - own / 2);
}

TEST(Explain, LosesNoStepOfAProgramThatOnlyHandsOver) {
    const Fields found = explained({}, {handovers(), "chatter"});
    EXPECT_EQ(found["lost_events"], 0);
    EXPECT_GE(found["replay/steps"], 4 * 30'000);
}

TEST(Explain, CoversOnlyTheWindowThatWasAskedFor) {
    const Fields found =
        explained({"--delay", "0.2", "--duration", "0.4"}, {build_steady("two_stages.cpp"), "barrier", "150"});
    double total = 0;
    for (const Fields& row : found.list("critical_path")) total += row["seconds"];
    EXPECT_NEAR(total, found["seconds"], 0.02);
    EXPECT_GT(running(found, "longer"), 0);
}

TEST(Explain, FollowsMessagesBetweenRanks) {
    for (const char* mpi : {"openmpi", "mpich"}) {
        const Words program = {build_with_mpi(mpi, "stages_mpi.cpp", {"-O2", "-DSTEADY"}), "20", "3", "0.1", "0.1"};
        Path of_ranks;
        launch_ranks(mpirun(mpi), {"explain"}, program, of_ranks);
        for (const Path& recording : {profile({"explain"}, mpirun(mpi) + program).recording, of_ranks})
            expect_on_path(recording, "uneven", 0.42);
    }
}

TEST(Explain, FollowsTheQueueOfADevice) {
    must(offload({"counted", "1"}));
    const Profiled run = profile({"explain"}, offload({"counted", "40"}));
    expect_on_path(run.recording, "spin", last_number(run.out));
}

TEST(Explain, FollowsAHostThatLaunchesAheadOrPollsOrFillsTheQueue) {
    REQUIRE_CUDA();
    for (const char* way : {"ahead", "polled", "unawaited"}) {
        SCOPED_TRACE(way);
        expect_on_path(profile({"explain"}, cuda_loops({way, "0.4", "0"})).recording, "relax", 0.4);
    }
}

TEST(Explain, FollowsPythonsThreadsAndProcesses) {
    const Path script = fresh_path("pool.py");
    write_file(script, R"(import concurrent.futures as futures, sys, time
def compute():
    until = time.thread_time() + 0.4
    while time.thread_time() < until:
        for _ in range(50_000): pass
with getattr(futures, sys.argv[1])(2) as pool:
    pool.submit(compute).result()
)");
    for (const char* pool : {"ThreadPoolExecutor", "ProcessPoolExecutor"})
        expect_on_path(profile({"explain"}, {pythons()[0], script, pool}).recording, "compute", 0.4);
}

}  // namespace
}  // namespace fulcrum::testing
