#include <gtest/gtest.h>

#include "support/clusters.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

Path teams(const std::string& compiler, const std::string& level = "-O2") {
    return build("teams.cpp", {compiler, level, "-g", "-fopenmp"});
}

std::string named(const std::string& construct, const std::string& mark) {
    return "omp " + construct + " teams.cpp:" + std::to_string(line_marked("teams.cpp", mark));
}

TEST(OpenMp, NamesRegionsAndFindsTheirImbalance) {
    for (const Words& compiler : usual_builds()) {
        SCOPED_TRACE(compiler[0] + compiler[1]);
        const Traced run = trace({}, {teams(compiler[0], compiler[1]), "regions", "20"});
        const Fields uneven = run.find("openmp", "name", named("parallel", "uneven"));
        EXPECT_EQ(uneven["runs"], 20);
        EXPECT_EQ(uneven["threads"], 2);
        EXPECT_EQ(uneven["busiest_thread"], 1);
        EXPECT_NEAR(uneven["imbalance"], 33, 10);
        const Fields even = run.find("openmp", "name", named("parallel", "even"));
        EXPECT_EQ(even["runs"], 20);
        EXPECT_LT(even["imbalance"], 20);
        EXPECT_EQ(run.region(named("barrier", "barrier"))["calls"], 40);
        if (compiler[0] == "clang++") {
            EXPECT_EQ(run.region(named("loop", "loop"))["calls"], 40);
        }
        EXPECT_FALSE(mentions(run.warnings(), "Region"));
    }
}

TEST(OpenMp, CountsTasksThatRunInABarrierAsWork) {
    for (const char* compiler : {"g++", "clang++"}) {
        const Traced run = trace({}, {teams(compiler), "tasks", "50"});
        EXPECT_EQ(run.out, "1225\n");
        EXPECT_EQ(run.region(named("task", "task"))["calls"], 50) << compiler;
        EXPECT_GT(run["openmp/0/work_seconds"], 0.9 * run.function("light")["total_seconds"]) << compiler;
    }
}

TEST(OpenMp, ShowsLocks) {
    const Traced run = trace({"--locks"}, {teams("clang++"), "locks", "40"});
    EXPECT_EQ(run.out, "780\n");
    EXPECT_EQ(run.region(named("critical", "critical"))["calls"], 40);
    EXPECT_GT(run.find("locks", "uses", "40")["hold_seconds"], 0.9 * run.function("light")["total_seconds"]);
    EXPECT_EQ(trace({}, {teams("g++"), "locks", "40"}).out, "780\n");
}

// A round is 6 units in one region and 4 in the other. Threads that spin in a barrier must earn nothing.
TEST(OpenMp, RegionsAreTargetsAndProgressPoints) {
    for (const char* compiler : {"g++", "clang++"}) {
        const std::string uneven = named("parallel", "uneven");
        const Report found = profile({"causal", "--region", uneven, "--function", "^light$", "--progress-region",
                                      named("parallel", "even"), "--speedups", "50"},
                                     {teams(compiler), "regions", "450"})
                                 .report;
        EXPECT_NEAR(found.gain(uneven).gain, 30, 9) << compiler << found.warnings;
        EXPECT_NEAR(found.gain("light").gain, 0, 8) << compiler;
    }
}

Path kernels() {
    return build("kernels.cpp", {"g++", "-O2", "-g", "-isystem", "/usr/include/trilinos"}, {"-ltrilinos_kokkoscore"});
}

TEST(Kokkos, TellsOfKernelsSectionsCopiesAndMemory) {
    const Traced run = trace({}, {kernels(), "5"});
    EXPECT_EQ(run.out, must({kernels(), "5"}));
    EXPECT_EQ(run.find("kokkos", "name", "relax").text("kind"), "parallel_for");
    EXPECT_EQ(run.find("kokkos", "name", "norm")["count"], 5);
    EXPECT_EQ(run.region("step")["calls"], 5);
    EXPECT_GT(run.find("kokkos", "name", "all rounds")["seconds"], 0.9 * run.region("step")["total_seconds"]);
    EXPECT_EQ(run.find("kokkos", "name", "cells to copy")["bytes"], 8000);
    EXPECT_EQ(run.find("kokkos", "name", "cells")["bytes"], 8000);
    EXPECT_GE(run["kokkos_spaces/0/peak_bytes"], 16'000);
}

TEST(Kokkos, KernelsAreTargetsAndProgressPoints) {
    const Report found =
        profile({"causal", "--region", "relax", "--progress-region", "step", "--speedups", "50"}, {kernels(), "250"})
            .report;
    EXPECT_NEAR(found.gain("relax").gain, 30, 8) << found.warnings;
}

}  // namespace
}  // namespace fulcrum::testing
