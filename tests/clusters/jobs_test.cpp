#include <gtest/gtest.h>

#include "support/clusters.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

std::string query(const Path& recording, const std::string& sql) {
    const Path database = fresh_path("job.sqlite");
    must({fulcrum_path(), "export", recording, "--format", "sqlite", "-o", database});
    return must({"sqlite3", database, sql});
}

TEST(Jobs, NameMissingRanksAndMergeIntoOneFile) {
    Path recording;
    launch_ranks(mpirun("openmpi", 4), {"trace"}, {build_with_mpi("openmpi", "messages.cpp"), "ring", "20"}, recording);
    const TraceReport some = trace_report({of_rank(recording, 0), of_rank(recording, 3)});
    EXPECT_TRUE(mentions(some.warnings(), "Ranks 1-2 of 4 are missing"));
    EXPECT_EQ(some["mpi/matched_messages"], 20);

    const Path merged = fresh_path("merged.fulcrum");
    must({fulcrum_path(), "merge", recording, "-o", merged});
    EXPECT_EQ(trace_report({merged}).values, trace_report({recording}).values);
    EXPECT_EQ(
        query(merged,
              "select count(*), sum(bytes), count(distinct rank) from messages join ranks on thread_id = from_id"),
        "80|2560|4\n");
    EXPECT_TRUE(mentions(run({fulcrum_path(), "report", merged, "--rank", "7"}).err, "The recording has 0-3"));
    must({fulcrum_path(), "view", merged, "--no-open", "-o", fresh_path("job.html")});

    // A smaller job leaves the larger one's later files in place.
    must(mpirun("openmpi") +
         Words{fulcrum_path(), "trace", "-o", recording, "--", build_with_mpi("openmpi", "messages.cpp"), "ring", "5"});
    EXPECT_EQ(trace_report({recording})["mpi/matched_messages"], 10);
    EXPECT_EQ(trace_report({recording, merged})["mpi/matched_messages"], 90);
}

TEST(Jobs, CoverEveryRank) {
    Path recording;
    launch_ranks(mpirun("mpich"), {"coverage", "--counts"}, {build_with_mpi("mpich", "stages_mpi.cpp"), "3"},
                 recording);
    EXPECT_EQ(trace_report({recording}).function("even")["calls"], 6);
}

TEST(Jobs, EndWhenARankOfAnExperimentIsKilled) {
    Path recording;
    const Result result = launch_ranks(mpirun("openmpi"), {"causal"},
                                       {build_with_mpi("openmpi", "messages.cpp"), "killed", "10"}, recording);
    EXPECT_EQ(result.status, 137);
    EXPECT_LT(result.seconds, 30);
}

TEST(Jobs, AlignTheClocksOfTwoHosts) {
    REQUIRE_NAMESPACES();
    Path recording;
    const Result result = launch_ranks(
        on_two_hosts(), {"trace"},
        {build_with_mpi("openmpi", "stages_mpi.cpp", {"-O2", "-DSTEADY"}), "40", "3", "0.1", "0.1"}, recording);
    ASSERT_EQ(result.status, 0) << result.err;
    const TraceReport job = trace_report({recording});
    EXPECT_EQ(job.text("ranks/1/host"), "second");
    EXPECT_EQ(job["mpi/matched_messages"], 160);
    EXPECT_LT(job["mpi/clock_error_seconds"], 1e-6);
    EXPECT_EQ(job.text("mpi/waits/0/late_function"), "uneven");
    // The two leave each reduction together, though their clocks are an hour apart.
    EXPECT_LT(
        std::stod(query(recording,
                        "select max(end_ns) - min(end_ns) from (select max(end_ns) as end_ns from calls join functions "
                        "on function_id = functions.id where name = 'MPI_Allreduce' group by thread_id)")),
        1e9);
}

TEST(Jobs, DelaysAcrossHostsLeaveEveryKindOfCallWorking) {
    REQUIRE_NAMESPACES();
    for (const char* name : {"point_to_point", "collectives", "threads"}) {
        Path recording;
        const Result result =
            launch_ranks(on_two_hosts(), {"causal"}, {build_with_mpi("openmpi", "messages.cpp"), name}, recording);
        EXPECT_EQ(result.status, 0) << result.err;
        const std::string warnings = report({recording}).warnings;
        EXPECT_FALSE(mentions(warnings, "no delay came with"));
        EXPECT_FALSE(mentions(warnings, "did not find each other"));
    }
}

TEST(Jobs, RunUnderSlurm) {
    REQUIRE_NAMESPACES();
    Path recording;
    const Path program = build_with_mpi("mpich", "messages.cpp");
    const Result result = launch_ranks({source_path("small_slurm.sh"), "srun", "--mpi=pmi2", "-n", "2"}, {"trace"},
                                       {program, "ring", "10"}, recording);
    ASSERT_EQ(result.status, 0) << result.err;
    const TraceReport job = trace_report({of_rank(recording, 0), of_rank(recording, 1)});
    EXPECT_EQ(job["mpi/matched_messages"], 20);
    EXPECT_EQ(job.warnings(), "");
}

TEST(Jobs, UnderFluxAndPalsAreWholeAndApart) {
    const Words flux = {"FLUX_JOB_ID=", "FLUX_TASK_RANK=", "FLUX_JOB_SIZE=2"};
    const Words pals = {"PALS_APID=", "PALS_RANKID=", "PALS_LOCAL_SIZE=1"};
    for (const Words& names : {flux, pals}) {
        const Path recording = fresh_path("job.fulcrum");
        const auto start = [&](const char* job, const char* rank) {
            must({"env", names[0] + job, names[1] + rank, names[2], fulcrum_path(), "trace", "-o", recording, "--",
                  build("hard_to_see.cpp"), "child"});
        };
        start("a", "0"), start("a", "1");
        EXPECT_EQ(trace_report({recording}).function("child_work")["calls"], 2) << names[0];
        start("b", "0");
        EXPECT_EQ(trace_report({recording}).function("child_work")["calls"], 1) << names[0];
    }
}

TEST(Jobs, SayWhenAPluginIsMissing) {
    const Path installed = install("lacking");
    std::filesystem::remove(installed.parent_path().parent_path() / "lib/fulcrum/libfulcrum-mpich.so");
    EXPECT_TRUE(mentions(must({installed, "doctor"}), "libmpich-dev"));
    const Traced run =
        trace({}, mpirun("mpich") + Words{build_with_mpi("mpich", "messages.cpp"), "ring", "1"}, {installed});
    EXPECT_EQ(run.status, 0);
    EXPECT_TRUE(mentions(run.warnings(), "uses MPICH, but the plugin"));
}

}  // namespace
}  // namespace fulcrum::testing
