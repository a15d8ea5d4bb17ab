#include <csignal>
#include <map>

#include "support/covering.h"
#include "support/expect.h"
#include "support/processor.h"

namespace fulcrum::testing {
namespace {

const Result& run_alone(const Words& command) {
    static std::map<Words, Result> known;
    const auto found = known.find(command);
    return found != known.end() ? found->second : known[command] = run(command);
}

void expect_unchanged(const Words& program, const Words& mode, const Words& prefix = {}) {
    const Result& alone = run_alone(prefix + program);
    const Profiled profiled = profile(mode, program, prefix + Words{fulcrum_path()});
    EXPECT_EQ(profiled.out, alone.out);
    EXPECT_EQ(profiled.status, alone.status) << profiled.err;
    EXPECT_EQ(profiled.report.exit, alone.status);
    EXPECT_TRUE(profiled.report.complete);
    EXPECT_GT(profiled.report.function("busy").total, 0);
}

void expect_unchanged_by_coverage(const Words& program, const Words& options, const Words& prefix = {}) {
    const Result& alone = run_alone(prefix + program);
    const Covered covered = cover(options, program, prefix + Words{fulcrum_path()});
    EXPECT_EQ(covered.out, alone.out);
    EXPECT_EQ(covered.status, alone.status) << covered.err;
    EXPECT_TRUE(covered.ran("busy"));
}

class Habits : public ::testing::TestWithParam<const char*> {};

TEST_P(Habits, ProgramBehavesAsItDoesAlone) {
    for (const Words& compiler : {Words{"g++", "-O2", "-g"}, Words{"clang++", "-O0", "-g"}}) {
        const Words program = {build("habits.cpp", compiler), GetParam()};
        ASSERT_FALSE(mentions(run_alone(program).out, "no such case"));
        expect_unchanged(program, {"sample", "--frequency", "4000"});
        expect_unchanged(program, {"causal", "--function", "^busy$", "--speedups", "75"});
        expect_unchanged(program, {"trace", "--library-calls", "--locks", "--io"});
        expect_unchanged_by_coverage(program, {"--system-headers"});
    }
    const Words program = {build("habits.cpp"), GetParam()};
    expect_unchanged(program, {"sample", "--ticks", "timer"});
    expect_unchanged(program, {"sample", "--ticks", "perf-async", "--frequency", "4000"});
    expect_unchanged(program, {"explain", "--frequency", "4000"});
    expect_unchanged(program, {"trace", "--module", ".", "--memory", "--sample"});
}

INSTANTIATE_TEST_SUITE_P(Unchanged, Habits,
                         ::testing::Values("waits", "signals", "handler_jumps", "blocked_signal", "awaited_signal",
                                           "reset_handlers", "inherited", "signal_stack", "descriptors", "shell",
                                           "forks", "unwinding", "tiny_stack", "errno", "reopens", "suspends",
                                           "auxiliary_vector", "traces", "sandbox", "dies_of_trap", "aborts", "killed",
                                           "exits", "main_exits_first"),
                         [](const auto& test) { return test.param; });

class Hazards : public ::testing::TestWithParam<const char*> {};

TEST_P(Hazards, ProgramBehavesAsItDoesAlone) {
    const Words program = {build("hazards.cpp"), GetParam()};
    REQUIRE(run_alone(program).out != "refused\n", "this machine refuses what the program does");
    ASSERT_EQ(run_alone(program).status, 0);
    expect_unchanged(program, {"sample", "--frequency", "4000"});
    expect_unchanged(program, {"sample", "--ticks", "timer"});
    expect_unchanged(program, {"causal", "--function", "^busy$", "--speedups", "75"});
    expect_unchanged(program, {"explain"});
    expect_unchanged(program, {"trace", "--locks", "--io", "--memory"});
    expect_unchanged_by_coverage(program, {});
}

INSTANTIATE_TEST_SUITE_P(Unchanged, Hazards,
                         ::testing::Values("hidden_reset", "ring_waits", "ring_submits", "descriptor_numbers",
                                           "debugger", "bad_pointers", "small_stack", "no_descriptors", "signalfd",
                                           "signalfd_threads"),
                         [](const auto& test) { return test.param; });

TEST(Unchanged, InheritedFilterThatKillsForPerf) {
    const Words strict = {build("refuse_perf.cpp", {"g++", "-O2", "-DKILLS"})};
    for (const char* mode : {"sample", "causal"}) expect_unchanged({build("habits.cpp"), "errno"}, {mode}, strict);
}

TEST(Unchanged, ProgramInANetworkOfItsOwnIsProfiled) {
    REQUIRE_NAMESPACES();
    const Words program = {"unshare", "--map-root-user", "--net", build("habits.cpp"), "forks"};
    expect_unchanged(program, {"trace"});
    expect_unchanged_by_coverage(program, {});
}

TEST(Unchanged, ThreadThatHoldsTheTickSignalIsSampledFromOutside) {
    REQUIRE_PERF();
    const Profiled run = profile({"sample"}, {build_steady("hazards.cpp"), "signalfd_for_long"});
    EXPECT_EQ(run.out, "10 signals\n");
    EXPECT_GT(run.report.share("busy"), 0.4);
    EXPECT_TRUE(mentions(run.report.warnings, "from outside"));
}

TEST(Unchanged, LibrarysVariableMayHaveTheNameOfAWrapper) {
    const Path library = build_text("libnames.so.c",
                                    "int accept = 2, poll = 3;\nint* address = &accept;\n"
                                    "int sum(void) { return ++accept + ++poll + *address; }\n",
                                    {"gcc", "-shared", "-fPIC"});
    const Path program = build_text("user.c", "int sum(void);\nint main(void) { return sum(); }\n", {"gcc"}, {library});
    ASSERT_EQ(run({program}).status, 10);
    for (const Words& mode : {Words{"sample"}, Words{"trace", "--io"}, Words{"causal"}})
        EXPECT_EQ(profile(mode, {program}).status, 10) << mode[0];
}

TEST(Unchanged, LddDoesNotListTheRuntime) {
    const Profiled run = profile({"sample"}, {"ldd", "/bin/sh"});
    EXPECT_TRUE(mentions(run.out, "libc.so"));
    EXPECT_FALSE(mentions(run.out, "fulcrum"));
}

TEST(Unchanged, ProgramWithALoaderOfItsOwnIsNotPreloaded) {
    const Path loader = fresh_path(Path(loader_path).filename());
    std::filesystem::copy(loader_path, loader);
    const Path program = build("habits.cpp", {"g++", "-O2", "-Wl,--dynamic-linker=" + loader.string()});
    EXPECT_TRUE(mentions(profile({"sample"}, {program, "errno"}).report.warnings, "brings its own libc"));
}

TEST(Unchanged, SanitizerBuilds) {
    for (const char* compiler : {"g++", "clang++"}) {
        for (const char* sanitizer : {"-fsanitize=address,undefined", "-fsanitize=thread"}) {
            SCOPED_TRACE(std::string(compiler) + " " + sanitizer);
            const Path program = build("habits.cpp", {compiler, "-O1", "-g", sanitizer});
            // Older sanitizers cannot cope with the wide address randomisation of newer kernels.
            const Words fixed_layout = {"setarch", "-R"};
            ASSERT_EQ(run_alone(fixed_layout + Words{program, "waits"}).status, 0);
            expect_unchanged({program, "waits"}, {"sample"}, fixed_layout);
            expect_unchanged({program, "waits"}, {"causal"}, fixed_layout);
            expect_unchanged({program, "waits"}, {"explain"}, fixed_layout);
            // clang's check of function types puts data in each prologue, so there `busy` is skipped.
            const Profiled traced = profile({"trace", "--locks", "--io", "--memory"}, {program, "waits"},
                                            fixed_layout + Words{fulcrum_path()});
            EXPECT_EQ(traced.status, 0) << traced.err;
            EXPECT_EQ(traced.out, run_alone(fixed_layout + Words{program, "waits"}).out);
            EXPECT_GT(traced.report.processor_time(), 0);
        }
    }
}

TEST(Unchanged, HeapProfileHidesNoLeakAndKeepsTheAllocator) {
    const std::string text = R"(#include <stdlib.h>
#include <string.h>
char* volatile block;
__attribute__((noinline)) void take(int size) { block = malloc(size); }
int main(int count, char** words) {
    take(count > 1 ? 24 : 8 << 20);
    // The check's byte comes from the block's address, so any fixed value would sometimes pass.
    if (count > 1) memset(block, 0, 24), block[24] = ~block[24], free(block);
    block = 0;
    return 0;
})";
    const Words fixed_layout = {"setarch", "-R"};
    const Path leaking = build_text("leaking.c", text, {"gcc", "-O1", "-g", "-fsanitize=address"});
    ASSERT_TRUE(mentions(run(fixed_layout + Words{leaking}).err, "leak of 8388608"));
    EXPECT_TRUE(mentions(profile({"sample"}, {leaking}, fixed_layout + Words{fulcrum_path()}).err, "leak of 8388608"));

    const Words checked = {"env", "LD_PRELOAD=libc_malloc_debug.so.0", "MALLOC_CHECK_=3",
                           build_text("overrunning.c", text, {"gcc", "-O1"}), "overrun"};
    ASSERT_EQ(run(checked).status, 128 + SIGABRT);
    EXPECT_EQ(profile({"sample"}, checked).status, 128 + SIGABRT);
}

TEST(Unchanged, HeapProfileIsSilentInAStrictSandbox) {
    const Path program = build_text("strict.c", R"(#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
void* volatile block;
int main(void) {
    free(block = malloc(64));
    const int refused = prctl(PR_SET_SECCOMP, 1);
    for (int i = 0; i < 1000000; ++i) free(block = malloc(64));
    syscall(SYS_exit, refused ? 3 : 7);
})",
                                    {"gcc", "-O1"});
    EXPECT_EQ(profile({"sample"}, {program}).status, run({program}).status);
}

TEST(Unchanged, ProgramsOwnPreloadIsKept) {
    const Words preload = {"env", "ASAN_OPTIONS=detect_leaks=0",
                           "LD_PRELOAD=" + build("own_preload.cpp", {"g++", "-O2", "-g", "-shared", "-fPIC"}).string()};
    const Words program = preload + Words{build("habits.cpp"), "descriptors"};
    ASSERT_TRUE(mentions(run_alone(program).out, "the preload saw a thread"));
    expect_unchanged(program, {"sample"});
    EXPECT_NEAR(profile({"sample"}, program).report.function("preload_start_up").total, 0.1, 0.03);
    EXPECT_TRUE(mentions(profile({"sample"}, {"env"}, {"env", "LD_PRELOAD=libz.so.1", fulcrum_path()}).out,
                         "\nLD_PRELOAD=libz.so.1\n"));
}

}  // namespace
}  // namespace fulcrum::testing
