// Experiments through MPI, OpenMP, Kokkos, Python and devices.
#include "causal/contrast.h"
#include "support/clusters.h"
#include "support/devices.h"

namespace fulcrum::testing {
namespace {

// Nearly all of a round is the last rank's `uneven`. Nothing waits for the first rank's `prepare`.
Words lopsided_job(const char* mpi, const char* rounds) {
    return {build_with_mpi(mpi, "stages_mpi.cpp", {"-O2", "-DSTEADY"}), rounds, "6", "0.05", "1"};
}

const Words of_uneven = experiment({"--function", "^uneven$"});

TEST(JobExperiments, ReachAllRanksOfAHostUnderEitherLaunch) {
    REQUIRE_TWO_PROCESSORS();
    const Report found =
        profile(experiment({"--function", "^(uneven|prepare)$"}), mpirun("mpich") + lopsided_job("mpich", "120"))
            .report;
    EXPECT_TRUE(is_large(found.gain("uneven")));
    EXPECT_TRUE(is_small(found.gain("prepare")));
    Path recording;
    EXPECT_EQ(launch_ranks(mpirun("openmpi"), of_uneven, lopsided_job("openmpi", "50"), recording).status, 0);
    EXPECT_TRUE(is_large(report({recording}).gain("uneven")));
}

// Progress is measured on the first host, where `uneven` has under a third of a round.
TEST(JobExperiments, CarryTheirDelaysAcrossHosts) {
    REQUIRE_TWO_PROCESSORS();
    REQUIRE_NAMESPACES();
    Path recording;
    const Result result = launch_ranks(on_two_hosts(), of_uneven, lopsided_job("openmpi", "80"), recording);
    ASSERT_EQ(result.status, 0) << result.err;
    EXPECT_TRUE(std::filesystem::exists(of_rank(recording, 1)));
    EXPECT_TRUE(is_large(report({recording}).gain("uneven")));
}

// The thread that runs `light` then spins in a barrier, which must earn it nothing.
TEST(OpenMpExperiments, RegionsAreTargetsAndProgressPoints) {
    REQUIRE_TWO_PROCESSORS();
    for (const char* compiler : {"g++", "clang++"}) {
        const std::string uneven = construct_named("parallel", "uneven");
        const Words options = {
            "--region", uneven, "--function", "^light$", "--progress-region", construct_named("parallel", "even")};
        const Report found = profile(experiment(options), {"env", "OMP_PROC_BIND=true", "KMP_USE_YIELD=0",
                                                           teams(compiler), "regions", "100"})
                                 .report;
        EXPECT_TRUE(is_large(found.gain(uneven))) << compiler;
        EXPECT_TRUE(is_small(found.gain("light"))) << compiler;
    }
}

TEST(KokkosExperiments, KernelsAreTargetsAndProgressPoints) {
    const Words options = experiment({"--region", "relax", "--progress-region", "step"});
    EXPECT_TRUE(is_large(profile(options, {kokkos_kernels(), "200"}).report.gain("relax")));
}

TEST(PythonExperiments, FunctionsAndRegionsAreTargets) {
    const Words options = experiment({"--function", "^longer$", "--region", "first"});
    const Report found = profile(options, python_program(pythons()[0], {"lopsided", "250"})).report;
    EXPECT_TRUE(is_large(found.gain("first")));
    EXPECT_TRUE(is_large(found.gain("longer")));
}

void expect_range_to_be_a_target(const Path& program) {
    const Words options = experiment({"--region", "größer", "--progress-region", "round"});
    EXPECT_TRUE(is_large(profile(options, {program, "200"}).report.gain("größer")));
}

TEST(DeviceExperiments, RangesOfRoctxAreTargetsAndProgressPoints) { expect_range_to_be_a_target(ranges_of_roctx()); }

TEST(DeviceExperiments, RangesOfNvtxAreTargetsAndProgressPoints) {
    REQUIRE_CUDA();
    expect_range_to_be_a_target(ranges_of_nvtx());
}

TEST(DeviceExperiments, AllowForWhatTheDeviceDoesMeanwhile) {
    REQUIRE_TWO_PROCESSORS();
    const Report found =
        profile(experiment({"--function", "^(spin|beside)$"}), offload({"overlapped", "150", "6", "1", "0.02"})).report;
    EXPECT_EQ(found.gain("spin").by, "kernel");
    EXPECT_TRUE(is_large(found.gain("spin")));
    EXPECT_TRUE(is_small(found.gain("beside")));
    const Words host_bound = offload({"overlapped", "60", "0.02", "0.02", "10"});
    EXPECT_TRUE(is_large(profile(experiment({"--function", "^after$"}), host_bound).report.gain("after")));
}

TEST(DeviceExperiments, FollowAHostThatLaunchesAheadOrPollsOrFillsTheQueue) {
    REQUIRE_CUDA();
    for (const std::string way : {"ahead", "polled", "unawaited"}) {
        const auto gain = [&](const std::string& function, const char* share_beside) {
            const Words options = experiment({"--function", "^" + function + "$"});
            return profile(options, cuda_loops({way, way == "polled" ? "2.5" : "1", share_beside}))
                .report.gain(function);
        };
        EXPECT_TRUE(is_large(gain("relax", "0"))) << way;
        // Other load can make the host so slow that no poll finds the work unfinished, and then none is a wait.
        if (way == "polled") continue;
        EXPECT_TRUE(is_small(gain("beside", "0.75"))) << way;
    }
}

TEST(DeviceExperiments, FollowAHostThatPollsOpenCl) {
    REQUIRE_TWO_PROCESSORS();
    EXPECT_TRUE(is_large(profile(experiment({"--function", "^spin$"}), offload({"polled", "60"})).report.gain("spin")));
}

TEST(DeviceExperiments, SayWhenQueuesOverlap) {
    EXPECT_TRUE(mentions(profile({"causal"}, offload({"two_queues", "50"}, "2")).report.warnings,
                         "several of a device's queues"));
}

}  // namespace
}  // namespace fulcrum::testing
