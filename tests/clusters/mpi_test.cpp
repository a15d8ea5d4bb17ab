#include <gtest/gtest.h>

#include "support/clusters.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

class Mpi : public ::testing::TestWithParam<std::string> {
protected:
    // How long a polling loop runs, and so whether the functions in it would be throttled, is up to the scheduler.
    static Traced traced(const Words& arguments, const std::string& level = "-O2") {
        return trace({"--every-call"},
                     mpirun(GetParam()) + Words{build_with_mpi(GetParam(), "messages.cpp", {level})} + arguments);
    }

    // The last rank works for 21 ms in each round, and the first for 6.5.
    static Words lopsided(const std::string& rounds) {
        return {build_with_mpi(GetParam(), "stages_mpi.cpp", {"-O2", "-DSTEADY"}), rounds, "3", "0.1", "0.1"};
    }

    static Fields call(const TraceReport& report, const std::string& name) {
        return report.find("mpi/calls", "name", name);
    }
};

TEST_P(Mpi, CountsAndMatchesEveryKindOfMessage) {
    for (const char* level : {"-O0", "-O2"}) {
        const Traced run = traced({"point_to_point"}, level);
        EXPECT_EQ(run.out, "2\n");
        EXPECT_EQ(run.warnings(), "");
        EXPECT_EQ(run["mpi/matched_messages"], 22);
        ASSERT_EQ(run.list("ranks").size(), 2);
        for (const Fields& rank : run.list("ranks")) {
            EXPECT_EQ(rank["sent_messages"], 11);
            EXPECT_EQ(rank["received_messages"], 11);
            EXPECT_EQ(rank["sent_bytes"], 1'048'796);
            EXPECT_EQ(rank["received_bytes"], 1'048'796);
        }
        for (const Fields& pair : run.list("mpi/matrix")) EXPECT_EQ(pair["from"] + pair["to"], 1);
        EXPECT_EQ(call(run, "MPI_Test")["calls"] - call(run, "MPI_Test")["empty_polls"], 2);
    }
}

TEST_P(Mpi, BlamesTheCodeThatWasLate) {
    const Traced run = traced({"collectives"});
    EXPECT_EQ(call(run, "MPI_Bcast")["bytes"], 80);
    EXPECT_EQ(call(run, "MPI_Gatherv")["bytes"], 32);
    EXPECT_EQ(call(run, "MPI_Alltoall")["bytes"], 64);
    for (const auto& [name, late] : {std::pair("MPI_Allreduce", 1), std::pair("MPI_Wait", 0)}) {
        const Fields wait = run.find("mpi/waits", "call", name);
        EXPECT_EQ(wait.text("kind"), "collective");
        EXPECT_GT(wait["seconds"], 0.08);
        EXPECT_EQ(wait["late_rank"], late);
        EXPECT_EQ(wait.text("late_function"), "dawdle");
    }
    EXPECT_GT(run.find("mpi/waits", "kind", "late_receiver")["seconds"], 0.08);
    EXPECT_EQ(run.find("mpi/waits", "kind", "late_receiver").text("late_function"), "dawdle");
    EXPECT_EQ(run.find("mpi/waits", "call", "MPI_Allreduce")["line"], line_marked("messages.cpp", "collective"));
}

TEST_P(Mpi, FindsTheLateReceiverOfASendThatIsWaitedFor) {
    const Fields wait = traced({"late_for_isend"}).find("mpi/waits", "kind", "late_receiver");
    EXPECT_EQ(wait.text("call"), "MPI_Wait");
    EXPECT_EQ(wait.text("late_function"), "dawdle");
    EXPECT_GT(wait["seconds"], 0.05);
}

TEST_P(Mpi, RankThatPollsIsWaiting) {
    const Fields wait = traced({"polls"}).find("mpi/waits", "call", "MPI_Test");
    EXPECT_EQ(wait.text("late_function"), "dawdle");
    EXPECT_GT(wait["seconds"], 0.01);
}

TEST_P(Mpi, LibrarysIdleThreadIsNotTimeInMpi) {
    const Words program = mpirun(GetParam()) + Words{build_with_mpi(GetParam(), "messages.cpp"), "sleeps"};
    const TraceReport job = trace_report({profile({"sample"}, program).recording});
    EXPECT_LT(job["ranks/0/mpi_seconds"], job["seconds"] - 0.45);
}

TEST_P(Mpi, FollowsWindowsAndFiles) {
    const Traced run = traced({"windows_and_files"});
    EXPECT_EQ(run.find("mpi/matrix", "from", "0")["bytes"], 100);
    EXPECT_EQ(run.find("mpi/matrix", "from", "1")["bytes"], 40);
    EXPECT_EQ(call(run, "MPI_File_write_at_all")["bytes"], 800);
    EXPECT_EQ(call(run, "MPI_File_read_at")["bytes"], 400);
    EXPECT_FALSE(run.has_item("mpi/calls", "name", "MPI_Allreduce")) << "the library's own calls are not the program's";
}

TEST_P(Mpi, FollowsSeveralThreadsOfARank) {
    const Traced run = traced({"threads"});
    EXPECT_EQ(run["mpi/messages"], 4000);
    EXPECT_EQ(run["mpi/matched_messages"], 4000);
}

TEST_P(Mpi, FollowsFortran) {
    const Traced run = trace({}, mpirun(GetParam()) + Words{build_with_mpi(GetParam(), "messages.f90")});
    EXPECT_EQ(run["mpi/matched_messages"], 20);
    EXPECT_EQ(run["mpi/bytes"], 1600);
    EXPECT_EQ(run.text("mpi/waits/0/call"), "MPI_Recv");
    EXPECT_TRUE(mentions(run.text("mpi/waits/0/file"), "messages.f90"));
}

TEST_P(Mpi, ShowsImbalanceAndLateSendersFromEachRanksOwnRecording) {
    Path recording;
    const Result result = launch_ranks(mpirun(GetParam()), {"trace"}, lopsided("20"), recording);
    EXPECT_EQ(result.status, 0);
    EXPECT_TRUE(mentions(result.err, "fulcrum report " + recording.string()));
    const TraceReport job = trace_report({recording});
    EXPECT_EQ(job.warnings(), "");
    EXPECT_GT(job["ranks/1/working_seconds"], 20 * 0.021);
    EXPECT_GT(job["imbalance"], 0);
    EXPECT_EQ(job.text("mpi/waits/0/kind"), "late_sender");
    EXPECT_EQ(job["mpi/waits/0/line"], line_marked("stages_mpi.cpp", "waits"));
    EXPECT_EQ(job.text("mpi/waits/0/late_function"), "uneven");
    EXPECT_EQ(job["mpi/waits/0/late_rank"], 1);
    EXPECT_FALSE(trace_report({recording, "--rank", "1"}).has_function("prepare"));
    EXPECT_EQ(trace_report({recording, "--rank", "0"}).function("prepare")["calls"], 20);
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", recording}), "Communication matrix"));
}

TEST_P(Mpi, LosesNothingWhenARankIsKilled) {
    Path recording;
    EXPECT_NE(launch_ranks(mpirun(GetParam()), {"trace"}, {build_with_mpi(GetParam(), "messages.cpp"), "killed", "100"},
                           recording)
                  .status,
              0);
    ASSERT_TRUE(eventually([&] { return trace_report({recording}).text("complete") == "true"; }));
    EXPECT_EQ(trace_report({recording})["mpi/matched_messages"], 200);
}

TEST_P(Mpi, SamplesTellWorkFromWaiting) {
    const auto sampled = [](const std::string& rounds) {
        Path recording;
        launch_ranks(mpirun(GetParam()), {"sample"}, lopsided(rounds), recording);
        return trace_report({recording});
    };
    // Loading MPI's libraries is work too, and takes long on a slow processor.
    const TraceReport start = sampled("0");
    const TraceReport job = sampled("30");
    // The rest of the first rank's time goes on spinning.
    EXPECT_NEAR(job["ranks/0/working_seconds"] - start["ranks/0/working_seconds"], 30 * 0.0065, 0.1);
    EXPECT_NEAR(job["ranks/1/working_seconds"] - start["ranks/1/working_seconds"], 30 * 0.0215, 0.1);
    EXPECT_GT(job["ranks/0/mpi_seconds"], job["ranks/1/mpi_seconds"]);
}

TEST(Mpich, CallsOfMpi4AreFollowed) {
    const Traced run = trace({}, mpirun("mpich") + Words{build_with_mpi("mpich", "messages.cpp"), "mpi_4"});
    EXPECT_EQ(run["mpi/matched_messages"], 4);
    EXPECT_EQ(run["mpi/bytes"], 200);
}

TEST(Mpich, ProgramThatOnlyHasASessionIsFollowed) {
    const Path program = build_text("session.c", R"(#include <mpi.h>
        int main(void) {
            MPI_Session session;
            MPI_Group group;
            MPI_Comm all;
            int rank, number = 0;
            MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
            MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
            MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
            MPI_Comm_rank(all, &rank);
            MPI_Sendrecv_replace(&number, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, all, MPI_STATUS_IGNORE);
            MPI_Group_free(&group);
            MPI_Comm_free(&all);
            return MPI_Session_finalize(&session);
        })",
                                    {"mpicc.mpich", "-g"});
    const Traced run = trace({}, mpirun("mpich") + Words{program});
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run["mpi/matched_messages"], 2);
}

TEST(Mpich, StandardInterfaceIsFollowed) {
    const Path prefix = build_folder() / "mpich5";
    REQUIRE(std::filesystem::exists(prefix / "include/mpi_abi.h"), "scripts/set-up could not install MPICH 5");
    const std::string libraries = prefix / "lib";
    const Path program = build("messages.cpp", {"g++", "-O2", "-g", "-DMPI_ABI", "-I", prefix / "include"},
                               {"-L", libraries, "-lmpi_abi", "-Wl,-rpath," + libraries});
    const Traced run = trace({}, {prefix / "bin/mpiexec.hydra", "-n", "2", program, "point_to_point"});
    EXPECT_EQ(run["mpi/matched_messages"], 22);
    EXPECT_EQ(run["ranks/0/sent_bytes"], 1'048'796);
}

// A stand-in, with its variables in a second library as Open MPI 6 has them.
TEST(OpenMpi, VersionSixIsRecognised) {
    const Words shared = {"gcc", "-shared", "-fPIC"};
    const Path inner = build_text("libopen_mpi.so.c", "char ompi_mpi_comm_world[512];\n", shared);
    const Path outer = build_text(
        "libmpi.so.c",
        "extern char ompi_mpi_comm_world[];\nint PMPI_Init(int* n, char*** v) { return !ompi_mpi_comm_world[0]; }\n",
        shared, {inner});
    const Path program =
        build_text("app.c", "int PMPI_Init(int*, char***);\nint main(void) { return !PMPI_Init(0, 0); }\n",
                   {"gcc", "-g"}, {outer});
    const Traced run = trace({}, {program});
    EXPECT_EQ(run.status, 0);
    EXPECT_EQ(run.warnings(), "");
    EXPECT_EQ(run.function("MPI_Init")["calls"], 1);
}

INSTANTIATE_TEST_SUITE_P(Libraries, Mpi, ::testing::Values("openmpi", "mpich"),
                         [](const auto& one) { return one.param; });

}  // namespace
}  // namespace fulcrum::testing
