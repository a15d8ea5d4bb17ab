// The device's own timestamps, for HIP's kernels and for work that is given to HSA itself. All on stand-ins.
#include <gtest/gtest.h>

#include "causal/contrast.h"
#include "support/devices.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

Traced trace_with(const std::string& variable, const Words& program) {
    return trace({}, program, {"env", variable, fulcrum_path()});
}

void expect_kernel(const Traced& run, const std::string& name, int count, double seconds_each) {
    const Fields kernel = run.find("kernels", "name", name);
    EXPECT_EQ(kernel["count"], count) << name;
    EXPECT_NEAR(kernel["seconds"], count * seconds_each, 1e-6) << name;
}

// The pairs of work in which the later begins over a microsecond before the earlier has ended, or before its launch.
std::string out_of_order(const Traced& run) {
    const Path database = fresh_path("device.sqlite");
    must({fulcrum_path(), "export", run.recording, "--format", "sqlite", "-o", database});
    return must({"sqlite3", database,
                 "select count(*), sum(began < launch_ns or began < before - 1000) from (select launch_ns, "
                 "work.start_ns as began, "
                 "lag(work.end_ns, 1, 0) over (order by launch_ns) as before from launches l join calls work on "
                 "work.thread_id = l.queue_id and work.start_ns = l.start_ns)"});
}

TEST(Hip, KernelsHaveTheDevicesTimesWithoutEventsOnceOneHas) {
    for (const char* variable : {"USUAL=1", "NEWEST_HIP=1"}) {
        const Traced run = trace_with(variable, {hip_calls(), "ahead"});
        EXPECT_EQ(run.status, 0);
        // Events for the first kernel and for the fill, and four questions for each of two kernels.
        EXPECT_EQ(run.out, "21 calls traced, 4 events, 8 questions\n");
        expect_kernel(run, "long", 11, 0.002);
        expect_kernel(run, "brief", 10, 0.0005);
        EXPECT_EQ(run.list("devices").size(), 1);
        EXPECT_EQ(run.warnings(), "");
        EXPECT_EQ(out_of_order(run), "22|0\n");
    }
}

TEST(Hip, KernelsAreTimedByEventsWhereTheirPacketsDoNotServe) {
    const Path profiler = fresh_path("sdk") / "librocprofiler-sdk.so.1";
    std::filesystem::copy_file(build_text("empty.c", "", {"gcc", "-shared"}, {}, profiler.parent_path()), profiler);
    for (const std::string& variable : Words{"OLD_HIP=1", "PROXY=1", "NO_TIMES=1", "LD_PRELOAD=" + profiler.string()}) {
        const Traced run = trace_with(variable, {hip_calls(), "overlaps", "2"});
        const Fields kernel = run.find("kernels", "name", "long");
        EXPECT_EQ(kernel["count"], 6) << variable;
        EXPECT_GT(kernel["seconds"], 0.015) << variable;
        EXPECT_EQ(run.list("warnings").size(), 1) << variable;
        EXPECT_TRUE(mentions(run.warnings(), "include their launch on the host")) << variable;
    }
}

TEST(Hip, AShapeIsKeptOnlyForTheSameKernelAndBlock) {
    const Traced run = trace({}, {hip_calls(), "replaces"});
    const auto shape = [&](const char* name) { return run.find("kernel_shapes", "name", name); };
    EXPECT_EQ(shape("a")["blocks"], 1);
    EXPECT_EQ(shape("b")["blocks"], 7);
    EXPECT_EQ(shape("b")["occupancy"], 25);
    EXPECT_EQ(shape("c")["occupancy"], 50);
    EXPECT_EQ(shape("c")["registers"], 40);
    EXPECT_EQ(shape("d")["registers"], 50);
}

TEST(Hsa, ShowsOffloadedKernelsAndCopies) {
    const Traced run = trace({}, {hsa_calls(), "offloads"});
    expect_kernel(run, "__omp_offloading_main_l7", 40, 0.002);
    EXPECT_EQ(run["kernels/0/line"], line_marked("hsa_calls.cpp", "launch"));
    EXPECT_EQ(run.find("copies", "name", "copy to device")["bytes"], 40'000);
    EXPECT_EQ(run.find("copies", "name", "copy to host")["bytes"], 400);
    EXPECT_NEAR(run.find("copies", "name", "copy to host")["seconds"], 0.004, 1e-6);
    EXPECT_EQ(run.text("devices/0/name"), "HSA device 0, gfx90a");
    EXPECT_EQ(run.find("device_calls", "name", "hsa_signal_wait_scacquire").text("waits"), "true");
    EXPECT_EQ(run.list("device_calls").size(), 3);
    EXPECT_EQ(run.warnings(), "");
}

TEST(Hsa, OpenMpMayHaveLookedItUpBeforeMain) {
    const Path openmp = build_text("libomptarget.so.c", R"(#include <dlfcn.h>
static void* create;
__attribute__((constructor)) static void look_up(void) { create = dlsym(0, "hsa_queue_create"); }
void* create_of_openmp(void) { return create; }
)",
                                   {"gcc", "-shared", "-fPIC"});
    expect_kernel(trace_with("LD_PRELOAD=" + openmp.string(), {hsa_calls(), "early_address"}), "long", 1, 0.002);
}

TEST(Hsa, TimesAreReadBeforeASignalIsReusedOrGone) {
    const Traced run = trace({}, {hsa_calls(), "reuses"});
    EXPECT_EQ(run.status, 0);
    EXPECT_EQ(run.out, must({hsa_calls(), "reuses"}));
    expect_kernel(run, "long", 4, 0.002);
    expect_kernel(run, "brief", 4, 0.0005);
    EXPECT_EQ(run.find("copies", "name", "copy")["count"], 2);
    EXPECT_EQ(run.warnings(), "");
}

TEST(Hsa, SaysWhenWorkIsMissing) {
    const Traced shared = trace({}, {hsa_calls(), "shares"});
    expect_kernel(shared, "long", 1, 0.002);
    EXPECT_TRUE(mentions(shared.warnings(), "a completion signal of its own"));
    EXPECT_TRUE(mentions(trace({}, {hsa_calls(), "unknown_queue"}).warnings(), "not by hsa_queue_create"));
    for (const auto& [variable, cause] :
         {std::pair("PROXY=1", "another profiler has their queue"), std::pair("NO_TIMES=1", "could not be read")}) {
        const Traced run = trace_with(variable, {hsa_calls(), "offloads", "3"});
        EXPECT_FALSE(run.has("kernels")) << variable;
        EXPECT_TRUE(mentions(run.warnings(), cause));
    }
}

// In each round the kernels take 30 ms, and the host works beside them for 1 ms.
std::map<std::string, Words> programs_by_kernel(const std::string& rounds) {
    return {{"long", {"env", "KERNEL_MS=10", hip_calls(), "overlaps", rounds}},
            {"__omp_offloading_main_l7", {"env", "KERNEL_MS=30", hsa_calls(), "offloads", rounds}}};
}

TEST(Hsa, ExperimentsSpeedUpKernels) {
    for (const auto& [kernel, program] : programs_by_kernel("100")) {
        const Report found = profile(experiment({"--function", "^" + kernel + "$"}), program).report;
        EXPECT_EQ(found.gain(kernel).by, "kernel");
        EXPECT_TRUE(is_large(found.gain(kernel)));
        EXPECT_FALSE(mentions(found.warnings, "several of a device's queues"));
    }
}

TEST(Hsa, TheCriticalPathGoesThroughKernels) {
    for (const auto& [kernel, program] : programs_by_kernel("20")) {
        const Fields found =
            trace_report({profile({"explain"}, program).recording, "--what-if", "^" + kernel + "$=90"});
        EXPECT_GT(found["scenario/gain"] / 100 * found["replay/seconds"], 0.2) << kernel;
    }
}

}  // namespace
}  // namespace fulcrum::testing
