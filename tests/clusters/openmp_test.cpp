#include <dlfcn.h>
#include <gtest/gtest.h>

#include "support/clusters.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

TEST(OpenMp, NamesRegionsAndFindsTheirImbalance) {
    for (const Words& compiler : usual_builds()) {
        SCOPED_TRACE(compiler[0] + compiler[1]);
        const Traced run = trace({}, {teams(compiler[0], compiler[1]), "regions", "10"});
        const Fields uneven = run.find("openmp", "name", construct_named("parallel", "uneven"));
        EXPECT_EQ(uneven["runs"], 10);
        EXPECT_EQ(uneven["threads"], 2);
        EXPECT_EQ(uneven["busiest_thread"], 1);
        // One thread has sixty times the work of the other. If barriers counted as work, this would be 0.
        EXPECT_GT(uneven["imbalance"], 25);
        const Fields even = run.find("openmp", "name", construct_named("parallel", "even"));
        EXPECT_EQ(even["runs"], 10);
        EXPECT_EQ(run.region(construct_named("barrier", "barrier"))["calls"], 20);
        if (compiler[0] == "clang++") {
            EXPECT_EQ(run.region(construct_named("loop", "loop"))["calls"], 20);
        }
        EXPECT_FALSE(mentions(run.warnings(), "Region"));
    }
}

TEST(OpenMp, CountsTasksThatRunInABarrierAsWork) {
    for (const char* compiler : {"g++", "clang++"}) {
        const Traced run = trace({}, {teams(compiler), "tasks", "50"});
        EXPECT_EQ(run.out, "1225\n");
        EXPECT_EQ(run.region(construct_named("task", "task"))["calls"], 50) << compiler;
        EXPECT_GT(run["openmp/0/work_seconds"], 0.9 * run.function("light")["total_seconds"]) << compiler;
    }
}

TEST(OpenMp, ShowsLocks) {
    for (const char* compiler : {"g++", "clang++"}) {
        SCOPED_TRACE(compiler);
        const Traced run = trace({"--locks"}, {teams(compiler), "locks", "40"});
        EXPECT_EQ(run.out, "780\n");
        EXPECT_EQ(run.region(construct_named("critical", "critical"))["calls"], 40);
        EXPECT_GT(run.find("locks", "uses", "40")["hold_seconds"], 0.9 * run.function("light")["total_seconds"]);
    }
}

TEST(OpenMp, ShowsTheWaitToEnterInOrder) {
    for (const char* compiler : {"g++", "clang++"}) {
        const Traced run = trace({}, {teams(compiler), "ordered", "12"});
        EXPECT_EQ(run.region(construct_named("ordered", "ordered"))["calls"], 12) << compiler;
    }
}

TEST(OpenMp, PluginThatIsMissingIsNamed) {
    const Path command = install("without-gomp");
    ASSERT_TRUE(std::filesystem::remove(command.parent_path() / "../lib/fulcrum/libfulcrum-gomp.so"));
    const Traced run = trace({}, {teams("g++"), "tasks", "50"}, {command});
    EXPECT_EQ(run.out, "1225\n");
    EXPECT_TRUE(mentions(run.warnings(), "uses GCC's OpenMP, but the plugin for that did not load"));
}

// As Python's wheels bring theirs, under another name.
TEST(OpenMp, FollowsASecondCopyOfLibgomp) {
    const std::string original = must({"g++", "-print-file-name=libgomp.so.1"});
    std::string bytes = contents(original.substr(0, original.size() - 1));
    bytes.replace(bytes.find("libgomp.so.1"), 7, "libcopy");
    const Path folder = fresh_path("wheel");
    std::filesystem::create_directory(folder);
    write_file(folder / "libcopy.so.1", bytes);
    const std::string team = "(void) {\n#pragma omp parallel num_threads(2)\nsched_yield();\n}\n";
    const Path object =
        build_text("wheel.c", "int sched_yield(void);\nvoid second" + team, {"gcc", "-g", "-fopenmp", "-fPIC", "-c"});
    must({"gcc", "-shared", object, folder / "libcopy.so.1", "-Wl,-rpath," + folder.string(), "-o",
          folder / "wheel.so"});
    const Path program =
        build_text("host.c",
                   "#include <dlfcn.h>\nint sched_yield(void);\nvoid first" + team +
                       "int main(int n, char** v) { first();\n"
                       "((void (*)(void))dlsym(dlopen(v[1], RTLD_NOW | RTLD_DEEPBIND), \"second\"))(); }\n",
                   {"gcc", "-g", "-fopenmp"});
    const Traced run = trace({}, {program, folder / "wheel.so"});
    for (const char* name : {"omp parallel host.c:4", "omp parallel wheel.c:3"})
        EXPECT_EQ(run.find("openmp", "name", name)["threads"], 2) << name;
}

// Newer versions ask, and put a fence around every kernel unless they are told not to.
TEST(Kokkos, IsAskedForNoFences) {
    void* plugin = dlopen((build_folder() / "lib/fulcrum/libfulcrum-kokkos.so").c_str(), RTLD_NOW);
    ASSERT_NE(plugin, nullptr) << dlerror();
    const auto ask = reinterpret_cast<void (*)(uint32_t, bool*)>(dlsym(plugin, "kokkosp_request_tool_settings"));
    ASSERT_NE(ask, nullptr);
    bool wants_fences = true;
    ask(1, &wants_fences);
    EXPECT_FALSE(wants_fences);
}

TEST(Kokkos, TellsOfKernelsSectionsCopiesAndMemory) {
    const Traced run = trace({}, {kokkos_kernels(), "5"});
    EXPECT_EQ(run.out, must({kokkos_kernels(), "5"}));
    EXPECT_EQ(run.find("kokkos", "name", "relax").text("kind"), "parallel_for");
    EXPECT_EQ(run.find("kokkos", "name", "norm")["count"], 5);
    EXPECT_EQ(run.region("step")["calls"], 5);
    EXPECT_GT(run.find("kokkos", "name", "all rounds")["seconds"], 0.9 * run.region("step")["total_seconds"]);
    EXPECT_EQ(run.find("kokkos", "name", "cells to copy")["bytes"], 8000);
    EXPECT_EQ(run.find("kokkos", "name", "cells")["bytes"], 8000);
    EXPECT_GE(run["kokkos_spaces/0/peak_bytes"], 16'000);
}

}  // namespace
}  // namespace fulcrum::testing
