// One MPI job with a rank on x86-64 and a rank in the AArch64 emulator.
#include "causal/contrast.h"
#include "support/clusters.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

// In seconds, over 20 rounds. The second host has three and a half times as much.
constexpr double uneven_on_first_host = 0.24;

Path built_for_both() {
    const std::string libraries = build_folder() / "aarch64-root/usr/lib/aarch64-linux-gnu";
    const Path other = build_steady("stages_mpi.cpp",
                                    {"aarch64-linux-gnu-g++", "-O2", "-g", no_tail_calls, "-DOMPI_SKIP_MPICXX",
                                     "-I" + libraries + "/openmpi/include"},
                                    {libraries + "/libmpi.so.40", "-Wl,-rpath-link," + libraries});
    Path own = build_with_mpi("openmpi", "stages_mpi.cpp", {"-O2", "-DSTEADY"});
    std::filesystem::create_directory_symlink(other.parent_path(), own.parent_path() / "aarch64");
    return own;
}

Path recorded(const Words& mode, const char* rounds = "20") {
    static const Path program = built_for_both();
    Path recording;
    const Result result = launch_ranks({source_path("../emulator/two-processors"), scratch()}, mode,
                                       {program, rounds, "6", "0.5", "0.5"}, recording);
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    return recording;
}

TEST(MixedJob, TraceMatchesEveryMessageAndCall) {
    const TraceReport job = trace_report({recorded({"trace"})});
    EXPECT_EQ(job.text("ranks/1/host"), "emulator");
    EXPECT_EQ(job["mpi/matched_messages"], 80);
    EXPECT_EQ(job.function("even")["calls"], 40);
}

TEST(MixedJob, SamplesOfBothAreOneFunction) {
    EXPECT_GT(report({recorded({"sample"})}).function("uneven").total, 2 * uneven_on_first_host);
}

TEST(MixedJob, CoverageAddsUp) {
    EXPECT_EQ(trace_report({recorded({"coverage", "--counts"})}).function("even")["calls"], 40);
}

TEST(MixedJob, CriticalPathReachesTheSlowRank) {
    const TraceReport job = trace_report({recorded({"explain"})});
    EXPECT_GT(job.find("critical_path", "name", "uneven")["seconds"], 1.5 * uneven_on_first_host);
}

TEST(MixedJob, ExperimentsReachTheOtherHost) {
    const Report found = report({recorded(experiment({"--function", "^uneven$"}), "80")});
    // The first host only waits for the second, so speeding it up there alone would gain nothing.
    EXPECT_GT(found.gain("uneven").gain, 25);
    EXPECT_FALSE(mentions(found.warnings, "did not find each other"));
    EXPECT_FALSE(mentions(found.warnings, "no delay came with"));
}

}  // namespace
}  // namespace fulcrum::testing
