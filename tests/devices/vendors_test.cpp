#include <gtest/gtest.h>

#include "support/devices.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

// No GPU is needed here: stand-ins play the vendors' libraries, with the vendors' own headers.

Path cuda_program() { return build("cuda_calls.cpp", {"g++", "-O2", "-g", no_tail_calls}, {cuda_library()}); }

Words fulcrum_with_cuda(const Words& variables) {
    return Words{"env"} + variables + Words{cuda_path(), fulcrum_path()};
}

Traced trace_cuda(const Words& variables = {}) { return trace({}, {cuda_program()}, fulcrum_with_cuda(variables)); }

void expect_ranges_to_be_regions(const Path& program) {
    const Traced run = trace({}, {program, "5"});
    EXPECT_EQ(run.out, must({program, "5"}));
    EXPECT_EQ(run.warnings(), "");
    for (const char* name : {"round", "größer", "second"}) EXPECT_EQ(run.region(name)["calls"], 5) << name;
    EXPECT_EQ(run.find("marks", "name", "done")["count"], 5);
}

TEST(Ranges, OfNvtxAreRegions) {
    REQUIRE_CUDA();
    expect_ranges_to_be_regions(ranges_of_nvtx());
}

TEST(Ranges, OfRoctxAreRegions) { expect_ranges_to_be_regions(ranges_of_roctx()); }

TEST(Hip, TimesWorkAndLeavesErrorsAndCapturesAlone) {
    const Path program = hip_calls();
    const Traced run = trace({}, {program});
    EXPECT_EQ(run.out, must({program}));
    const Fields kernel = run.find("kernels", "name", "relax");
    EXPECT_EQ(kernel["count"], 40);
    EXPECT_NEAR(kernel["seconds"], 0.08, 1e-6);
    EXPECT_EQ(kernel["line"], line_marked("hip_calls.cpp", "launch"));
    const Fields shape = run.find("kernel_shapes", "name", "relax");
    EXPECT_EQ(shape["blocks"], 6);
    EXPECT_EQ(shape["threads"], 100);
    EXPECT_EQ(shape["registers"], 40);
    EXPECT_EQ(shape["shared_bytes"], 576);
    // 8 blocks of two warps, of 32.
    EXPECT_EQ(shape["occupancy"], 50);
    EXPECT_EQ(run.find("copies", "name", "copy to device")["bytes"], 160'000);
    EXPECT_EQ(run.text("devices/0/name"), "HIP device 0, stand-in");
    EXPECT_EQ(run.text("devices/0/idle_during/0/function"), "prepares");
    EXPECT_EQ(run.find("device_calls", "name", "ncclAllReduce")["bytes"], 4000);
}

TEST(Ranges, RoctxPausesAndResumesTheTrace) {
    const Path program = build_text("pausing.cpp", R"(#include <unistd.h>
#include <initializer_list>
extern "C" { int roctxProfilerPause(long), roctxProfilerResume(long); void roctxMarkA(const char*); }
int main() {
    for (long thread : {0, gettid()}) {
        roctxProfilerPause(thread);
        roctxMarkA("unseen");
        roctxProfilerResume(thread);
        roctxMarkA("seen");
    }
}
)",
                                    {"g++"}, {rocm()});
    const Traced run = trace({}, {program});
    EXPECT_EQ(run.list("marks").size(), 1);
    EXPECT_EQ(run.find("marks", "name", "seen")["count"], 2);
}

std::string waits_in(const Traced& run, const std::string& call) {
    return run.find("device_calls", "name", call).text("waits");
}

TEST(Hip, ACopyToPageableMemoryWaitsAndNewerCallsAreTimed) {
    const Path program = hip_calls();
    for (const bool is_pinned : {true, false}) {
        const Traced run = trace({}, {program, is_pinned ? "pinned" : "pageable"});
        EXPECT_EQ(run.status, 0);
        EXPECT_EQ(waits_in(run, "hipMemcpyAsync"), is_pinned ? "false" : "true");
        EXPECT_EQ(waits_in(run, "hipHostFree"), "true");
        EXPECT_EQ(run.find("kernels", "name", "relax")["count"], 1);
        EXPECT_EQ(run.find("copies", "name", "fill")["bytes"], 430);
        EXPECT_EQ(run.find("copies", "name", "copy")["bytes"], 11);
    }
}

TEST(Cuda, ACopyToPageableMemoryWaits) {
    REQUIRE_CUDA();
    for (const std::string memory : {"pageable", "pinned", "freed"}) {
        const Traced run = trace_cuda({"COPY_TO=" + memory});
        EXPECT_EQ(waits_in(run, "cudaMemcpyAsync"), memory == "pinned" ? "false" : "true") << memory;
        EXPECT_EQ(waits_in(run, "cudaMemcpy"), "false");
    }
}

TEST(Cuda, ACopyWhoseKindIsLeftToTheDriverHasWaitedIfItWasLong) {
    REQUIRE_CUDA();
    EXPECT_EQ(waits_in(trace_cuda({"COPY_TO=unknown"}), "cudaMemcpyAsync"), "true");
}

TEST(Hip, WithNoDeviceTheProgramFailsAsItDoesAlone) {
    REQUIRE_HARDWARE(!std::filesystem::exists("/dev/kfd"), "it takes a machine with no AMD GPU");
    const Path program = build("hip_calls.cpp", {"g++", "-O2", "-g", no_tail_calls}, {"-lamdhip64"});
    const Traced traced = trace({}, {program});
    EXPECT_EQ(traced.out, run({program}).out);
    EXPECT_EQ(traced.function("prepares")["calls"], 40);
    EXPECT_TRUE(mentions(traced.warnings(), "finds no device"));
}

TEST(Cuda, DecodesCuptisRecords) {
    REQUIRE_CUDA();
    const Traced run = trace_cuda();
    const Fields kernel = run.find("kernels", "name", "relax");
    EXPECT_EQ(kernel["count"], 100);
    EXPECT_NEAR(kernel["seconds"], 0.2, 1e-9);
    EXPECT_EQ(kernel["line"], line_marked("cuda_calls.cpp", "rounds"));
    EXPECT_NEAR(run.find("copies", "name", "copy to host")["bytes_per_second"], 1e10, 1);
    EXPECT_EQ(run.find("copies", "name", "fill")["bytes"], 6400);
    EXPECT_EQ(run.list("device_calls").size(), 4);
    EXPECT_EQ(run["gpus/0/mean_watts"], 250);
}

TEST(Cuda, TellsWhatAKernelNeedsAndTheOccupancyThatItAllows) {
    REQUIRE_CUDA();
    const Fields shape = trace_cuda().find("kernel_shapes", "name", "relax");
    EXPECT_EQ(shape["blocks"], 64);
    EXPECT_EQ(shape["threads"], 256);
    EXPECT_EQ(shape["registers"], 64);
    EXPECT_EQ(shape["shared_bytes"], 70 << 10);
    // The registers would do for four blocks, and the shared memory does for three.
    EXPECT_EQ(shape["occupancy"], 37.5);
}

TEST(Cuda, WorkIsKeptAtASuddenExitButCuptiIsNotCalledFromAHandler) {
    REQUIRE_CUDA();
    const Traced run = trace_cuda({"END=now"});
    EXPECT_EQ(run.out, "forced\n");
    EXPECT_EQ(run.find("kernels", "name", "relax")["count"], 100);
    EXPECT_EQ(trace_cuda({"END=handler"}).out, "");
}

TEST(Cuda, GivesWayToTheProgramsOwnProfiler) {
    REQUIRE_CUDA();
    const Traced midway = trace_cuda({"OWN_PROFILER=midway"});
    EXPECT_EQ(midway.out, "900 calls seen\ndone\n");
    EXPECT_EQ(midway.find("kernels", "name", "relax")["count"], 50);
    EXPECT_TRUE(mentions(midway.warnings(), "profiler of its own"));
    const Traced before = trace_cuda({"OWN_PROFILER=before"});
    EXPECT_EQ(before.out, "1800 calls seen\ndone\n");
    EXPECT_TRUE(mentions(before.warnings(), "another profiler holds CUPTI"));
}

TEST(Cuda, SaysWhyItCannotProfileAndStillTracesTheHost) {
    REQUIRE_CUDA();
    for (const auto& [refusal, cause] :
         {std::pair("39", "another profiler holds CUPTI"), std::pair("14", "no newer than the driver's")}) {
        const Traced run = trace_cuda({std::string("REFUSAL=") + refusal});
        EXPECT_EQ(run.out, "done\n");
        EXPECT_EQ(run.list("warnings").size(), 1);
        EXPECT_TRUE(mentions(run.warnings(), cause));
        EXPECT_EQ(run.function("main")["calls"], 1);
    }
}

}  // namespace
}  // namespace fulcrum::testing
