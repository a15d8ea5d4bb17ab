// trace, causal and explain with --pid.
#include <csignal>

#include "causal/contrast.h"
#include "support/service.h"

namespace fulcrum::testing {
namespace {

constexpr const char* unharmed = "ready\nas it was\n";

bool has_shared_memory(const Service& service) { return mentions(service.maps(), "/memfd:fulcrum "); }

TEST(Attached, TraceHasCallsRegionsLocksAndTheCallsThatWereOpen) {
    Service service(as_ordinary_user() + Words{service_program(), "rounds"});
    const Words fulcrum = as_ordinary_user() + Words{install("user")};
    for (int round = 0; round < 2; ++round) {
        const TraceReport found = trace_report({service.record({"trace", "--locks"}, "0.3", fulcrum)});
        const double rounds = found.function("longer")["calls"];
        EXPECT_GT(rounds, 5);
        for (const char* name : {"shorter", "round_of_work", "pthread_mutex_lock"})
            EXPECT_NEAR(found.function(name)["calls"], rounds, 1) << name;
        EXPECT_NEAR(found.region("round")["calls"], rounds, 1);
        EXPECT_TRUE(found.has_function("main"));
    }
    EXPECT_EQ(service.end(), unharmed);
}

TEST(Attached, MarksThatWerePassedBeforeCountInExperiments) {
    Service service({service_program(), "rounds"});
    const Report found = report({service.record(experiment({"--function", "^longer$"}), "1.5")});
    EXPECT_TRUE(is_large(found.gain("longer")));
    EXPECT_GT(found.point("round").visits, 20);
    EXPECT_EQ(service.end(), unharmed);
}

TEST(Attached, CozsMarksAreFoundAndAFlagOfTheSameNameIsLeftAlone) {
    const std::string source = R"(#include <coz.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char** words) {
    while (access(words[count - 1], F_OK) != 0) {
        static volatile unsigned char _initialized;
        { COZ_PROGRESS_NAMED("turn") }
        if (!_initialized) puts("ready"), fflush(stdout), _initialized = 1;
        usleep(1000);
    }
}
)";
    for (const char* compiler : {"gcc", "clang"}) {
        Service service({build_text("coz.c", source, {compiler, "-O2", "-g"})});
        EXPECT_GT(report({service.record({"causal"}, "0.2")}).point("turn").visits, 5) << compiler;
        EXPECT_EQ(service.end(), "ready\n");
    }
    const Service stripped({build_text("coz.c", source, {"gcc", "-O2", "-s"})});
    EXPECT_TRUE(mentions(report({stripped.record({"causal"}, "0.05")}).warnings, "stay off"));
}

TEST(Attached, ExplainFollowsTheWorkerOfAParentThatOnlyWaits) {
    Service service({service_program(), "with_worker"});
    const Path recording = service.record({"explain", "--latency", "round_of_work"}, "0.5");
    const Fields found = trace_report({recording});
    EXPECT_EQ(found.list("critical_path").at(0).text("name"), "longer");
    EXPECT_GT(found.list("requests").at(0)["count"], 5);
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", recording}), "--pid " + std::to_string(service.pid())));
    EXPECT_EQ(service.end(), unharmed);
}

TEST(Attached, FollowsTheProgramsThatAShellStarts) {
    Service shell(
        {"sh", "-c", R"(echo ready; while ! test -e "$1"; do "$0" none >/dev/null; done)", service_program()});
    EXPECT_GT(trace_report({shell.record({"trace", "--function", "^main$"}, "0.5")}).function("main")["calls"], 1);
    EXPECT_EQ(shell.end(), "ready\n");
}

class Rounds : public ::testing::TestWithParam<const char*> {};

TEST_P(Rounds, NoCallFailsAndNothingStaysEvenIfFulcrumIsKilled) {
    Service service({service_program(), GetParam()});
    const std::vector<Words> modes = {{"trace", "--every-call", "--locks", "--io", "--memory"},
                                      {"causal", "--progress", "tiny_loop"},
                                      {"explain"},
                                      {"trace", "--sample", "--module", "service|libc.so"}};
    for (const Words& mode : modes) {
        service.record(mode, "0.05");
        EXPECT_FALSE(has_shared_memory(service));
        Command killed(service.attach(mode, "/dev/null"));
        ASSERT_TRUE(eventually([&] { return has_shared_memory(service); }));
        kill(killed.pid(), SIGKILL);
        ASSERT_TRUE(eventually([&] { return !has_shared_memory(service); }));
    }
    // This waits for the last guardian.
    service.record({"explain"}, "0.01");
    EXPECT_EQ(service.end(), unharmed);
}

INSTANTIATE_TEST_SUITE_P(Attached, Rounds, ::testing::Values("awkward", "signalled", "starting_threads"),
                         [](const auto& test) { return test.param; });

TEST(Attached, TheNextOneTidiesUpIfTheGuardianWasKilledToo) {
    Service service({service_program(), "rounds"});
    const Path recording = fresh_path("killed.fulcrum");
    Command killed(service.attach({"trace"}, recording));
    ASSERT_TRUE(eventually([&] {
        return static_cast<bool>(mentions(run({fulcrum_path(), "report", recording}).out, "shorter"));
    }));
    EXPECT_TRUE(mentions(run(service.attach({"explain"}, "/dev/null")).err, "Another fulcrum is recording it"));
    const std::string own = std::to_string(killed.pid());
    kill(std::stoi(contents("/proc/" + own + "/task/" + own + "/children")), SIGKILL);
    kill(killed.pid(), SIGKILL);
    killed.finish();
    EXPECT_GT(trace_report({service.record({"trace", "--io"}, "0.2")}).function("shorter")["calls"], 2);
    EXPECT_EQ(service.end(), unharmed);
}

TEST(Attached, TakesOverFromALaunchedRecordingThatIsOver) {
    const Path first = fresh_path("first.fulcrum");
    Service launched({fulcrum_path(), "trace", "-o", first, "--duration", "0.1", "--", service_program(), "rounds"});
    const std::string own = std::to_string(launched.pid());
    const std::string pid = std::to_string(std::stoi(contents("/proc/" + own + "/task/" + own + "/children")));
    ASSERT_TRUE(eventually([&] { return !has_shared_memory(launched); }));
    const Path second = fresh_path("second.fulcrum");
    must({fulcrum_path(), "trace", "-o", second, "--pid", pid, "--duration", "0.2"});
    EXPECT_GT(trace_report({second}).function("shorter")["calls"], 2);
    EXPECT_FALSE(mentions(launched.end(), "failed"));
}

TEST(Attached, EntersAContainerThatHasNoneOfFulcrumsFiles) {
    REQUIRE_NAMESPACES();
    const std::string hide = R"(mount -t tmpfs none "$0" && exec "$@")";
    Service service({"unshare", "--map-root-user", "--mount", "--net", "--pid", "--fork", "--kill-child",
                     "--mount-proc", "sh", "-c", hide, build_folder(), service_program(), "rounds"});
    EXPECT_GT(trace_report({service.record({"trace"}, "0.2")}).function("shorter")["calls"], 2);
    EXPECT_EQ(service.end(), unharmed);
}

void expect_refusal(const Service& service, const std::string& cause, const Words& launcher = {fulcrum_path()}) {
    const Path recording = fresh_path("refused.fulcrum");
    const Result refused = run(service.attach({"trace", "--duration", "0.1"}, recording, launcher));
    EXPECT_EQ(refused.status, 125);
    EXPECT_TRUE(mentions(refused.err, cause));
    EXPECT_FALSE(mentions(service.maps(), "fulcrum-runtime"));
    EXPECT_FALSE(std::filesystem::exists(recording));
}

TEST(Attached, RefusesWhatItCouldHarmOrMayNotTouch) {
    Service sandboxed({service_program(), "killing_filter"});
    expect_refusal(sandboxed, "seccomp");
    EXPECT_EQ(sandboxed.end(), unharmed);

    const std::string source =
        "#include <sys/prctl.h>\n#include <unistd.h>\n"
        "int main(int n, char** w) { prctl(PR_SET_DUMPABLE, n < 3); if (write(1, \"ready\", 5)) pause(); }";
    expect_refusal(Service({build_text("idle.c", source, {"gcc", "-static"})}), "statically linked");
    const Path idle = build_text("idle.c", source, {"gcc"});
    expect_refusal(Service({idle, "closed"}), "sudo", as_ordinary_user() + Words{install("user")});

    const Service stopped({idle});
    kill(stopped.pid(), SIGSTOP);
    ASSERT_TRUE(eventually([&] {
        return static_cast<bool>(mentions(contents("/proc/" + std::to_string(stopped.pid()) + "/stat"), ") T "));
    }));
    expect_refusal(stopped, "kill -CONT");
}

TEST(Attached, OnlyRootCanTellThatAFilterIsHarmless) {
    Service service({service_program(), "refusing_filter"});
    if (geteuid() == 0) {
        EXPECT_GT(trace_report({service.record({"trace"}, "0.2")}).function("shorter")["calls"], 2);
    } else {
        expect_refusal(service, "only root");
    }
    EXPECT_EQ(service.end(), unharmed);
}

}  // namespace
}  // namespace fulcrum::testing
