#include "support/expect.h"

namespace fulcrum::testing {
namespace {

Profiled sample_case(const std::string& name, const Words& arguments = {}) {
    return profile({"sample"}, Words{build("hard_to_see.cpp"), name} + arguments);
}

void expect_known_wait(const Report& report) {
    EXPECT_GT(report.function("shop::rest").wait, 0.2);
    EXPECT_LT(report.function("shop::rest").wait, report.seconds - 0.5);
}

// The work is by the processor's clock, which other load does not change.
void expect_known_split(const Report& report) {
    const double work = report.function("main").total;
    EXPECT_NEAR(work, 0.6, 0.06);
    EXPECT_NEAR(report.function("shop::Till::count").total / work, 1.0 / 2, 0.05);
    EXPECT_NEAR(report.function("shop::compare").total / work, 1.0 / 3, 0.05);
    EXPECT_NEAR(report.function("shop::tidy").total / work, 1.0 / 6, 0.05);
    EXPECT_NEAR(report.function("shop::descend").total, report.function("shop::Till::count").total, 0.01)
        << "recursion counts once";
    expect_known_wait(report);
    EXPECT_GE(report.function("main").wait, report.function("shop::rest").wait);
    EXPECT_TRUE(!report.has_function("[unknown callers]") || report.function("[unknown callers]").wait < 0.1);
    EXPECT_TRUE(report.complete);
    EXPECT_EQ(report.lost_events, 0);
}

class Compilers : public ::testing::TestWithParam<Words> {};

TEST_P(Compilers, KnownSplitIsFoundWithItsStacksAndLines) {
    const Report report = profile({"sample"}, {build("known_split.cpp", GetParam())}).report;
    expect_known_split(report);
    EXPECT_EQ(report.function("shop::Till::count").callers, Words{"shop::descend"});
    EXPECT_EQ(report.function("shop::Till::count").module, "known_split");
    EXPECT_EQ(report.function("shop::Till::count").file, source_path("known_split.cpp"));
    EXPECT_EQ(report.function("shop::Till::count").line, line_marked("known_split.cpp", "counting") - 1);
    EXPECT_EQ(report.lines.at(0).file, source_path("known_split.cpp"));
    EXPECT_EQ(report.lines.at(0).line, line_marked("known_split.cpp", "counting"));
    EXPECT_EQ(report.warnings.find("debug"), std::string::npos) << report.warnings;
}

INSTANTIATE_TEST_SUITE_P(
    Sample, Compilers,
    ::testing::Values(Words{"g++", "-O0", "-g"}, Words{"g++", "-O2", "-g"}, Words{"clang++", "-O0", "-g"},
                      Words{"clang++", "-O2", "-g"}, Words{"g++", "-O2", "-gdwarf-4", "-no-pie"},
                      Words{"clang++", "-O2", "-gdwarf-4", "-fno-omit-frame-pointer"},
                      Words{"g++", "-O2", "-g", "-gsplit-dwarf"}, Words{"g++", "-O2", "-gdwarf-4", "-gsplit-dwarf"},
                      Words{"g++", "-O2", "-g", "-gz"}, Words{"g++", "-O2", "-g", "-Wl,--compress-debug-sections=zstd"},
                      Words{"g++", "-O2", "-g", "-flto"}));

TEST(Sample, WorksForAnOrdinaryUser) {
    expect_known_split(
        profile({"sample"}, {build("known_split.cpp")}, as_ordinary_user() + Words{install("user")}).report);
}

TEST(Sample, WorksFromAFolderThatPreloadingCannotName) {
    expect_known_split(profile({"sample"}, {"env", build("known_split.cpp")}, {install("odd name: $LIB")}).report);
}

TEST(Sample, FallsBackOnTimersWherePerfIsRefused) {
    const Report report =
        profile({"sample", "--frequency", "5000"}, {build("known_split.cpp")}, without_perf() + Words{fulcrum_path()})
            .report;
    expect_known_split(report);
    EXPECT_TRUE(mentions(report.warnings, "Timers gave"));
}

TEST(Sample, WorksWithTheTicksOfOlderKernels) {
    expect_known_split(profile({"sample", "--ticks", "perf-async"}, {"env", build("known_split.cpp")}).report);
}

TEST(Sample, StaticProgramIsSampledFromOutside) {
    REQUIRE_PERF();
    const Path program = build("known_split.cpp", {"g++", "-O2", "-g", "-static"});
    for (const Words& command : {Words{program}, Words{"env", program}}) {
        const Report report = profile({"sample"}, command, as_ordinary_user() + Words{install("user")}).report;
        EXPECT_NEAR(report.function("shop::compare").total, 0.2, 0.07);
        EXPECT_GT(report.share_of_stacks("main"), 0.8);
        expect_known_wait(report);
        EXPECT_TRUE(mentions(report.warnings, "statically linked"));
    }
}

TEST(Sample, StaticProgramWithoutPerfSaysWhyItHasNoSamples) {
    const Path program = build("known_split.cpp", {"g++", "-O2", "-g", "-static"});
    const Report report = profile({"sample"}, {program}, without_perf() + Words{fulcrum_path()}).report;
    EXPECT_TRUE(mentions(report.warnings, "cannot be sampled from outside either"));
    EXPECT_GT(report.function("[not sampled]").self, 0.3);
}

TEST(Sample, StacksPassThroughAwkwardFrames) {
    for (const char* name : {"huge_frame", "deep", "realigned", "signal", "vdso"}) {
        const Report report = sample_case(name).report;
        EXPECT_GT(report.share_of_stacks("main"), 0.85) << name;
        // A tick may fall in the loader's entry or in _init, which have no unwind tables. None may stop elsewhere.
        for (const Row& row : report.functions) {
            const bool is_root = std::ranges::count(row.callers, "[unknown callers]") != 0;
            const bool is_work = row.name == "main" || row.total > report.processor_time() / 10;
            EXPECT_FALSE(is_root && is_work) << name << ": " << row.name;
        }
        EXPECT_LE(report.functions.at(0).self, report.function("main").total) << name;
        EXPECT_TRUE(!report.has_function("[unknown callers]") || report.share("[unknown callers]") < 0.1) << name;
    }
}

TEST(Sample, StackPastTheLimitIsMarked) {
    const Report report = sample_case("too_deep").report;
    EXPECT_GT(report.share_of_stacks("[cut at 1024 frames]"), 0.85);
    EXPECT_GT(report.share_of_stacks("busy"), 0.85);
    EXPECT_TRUE(mentions(report.warnings, "deeper than 1024 frames"));
}

TEST(Sample, WalksThatOutlastThePeriodDoNotStarveTheProgram) {
    REQUIRE_PERF();
    const Path program = build_text("deep.c", R"(#include <alloca.h>
#include <stdio.h>
#include <time.h>
__attribute__((noipa)) void down(int depth) {
    volatile char* room = alloca(depth % 7 + 1);
    if (depth) down(depth - 1);
    else for (unsigned long i = 0, state = 1; i < 100000000; ++i) asm volatile("" : "=r"(state) : "0"(state * state));
    *room = 0;
}
int main(void) { down(2000); printf("%ld", clock()); })",
                                    {"gcc", "-O2", "-g"});
    // The emulator is a tenth as fast, so at 20,000 a tick would fill the period without any walk.
    const Profiled run = profile({"sample", "--frequency", is_emulated() ? "2000" : "20000"}, {program});
    EXPECT_LT(std::stod(run.out), 8 * std::stod(must({program})));
    EXPECT_GT(run.report.share("down"), 0.8);
}

TEST(Sample, VdsoIsAModule) { EXPECT_EQ(sample_case("vdso").report.functions.at(0).module, "[vdso]"); }

// Beside other load they get their turns just after the kernel's ticks, and so meet fewer than their share. With a
// first tick after a whole period they would meet none.
TEST(Sample, ThreadsShorterThanThePeriodAreFound) {
    for (const char* ticks : {"auto", "timer"}) {
        const Profiled run = profile({"sample", "--ticks", ticks}, {build("hard_to_see.cpp"), "short_threads"});
        EXPECT_GT(run.report.function("brief").total, 0.1 * last_number(run.out)) << ticks;
        EXPECT_LT(run.report.processor_time(), 1.35 * last_number(run.out)) << ticks;
    }
}

TEST(Sample, KernelTimeStandsUnderItsCaller) {
    const Profiled run = sample_case("kernel");
    EXPECT_NEAR(run.report.processor_time(), last_number(run.out), 0.1);
    EXPECT_NEAR(run.report.share("[kernel]"), 0.5, 0.1);
    EXPECT_NEAR(run.report.share("busy"), 0.5, 0.1);
    EXPECT_GT(run.report.share("read_zeros"), 0.3);
}

TEST(Sample, LibrariesThatTakeTurnsAtOneAddressAreToldApart) {
    const auto plugin = [](const std::string& name) {
        return build("plugin.cpp", {"g++", "-O2", "-g", "-shared", "-fPIC", "-DNAME=" + name});
    };
    const Report report =
        sample_case("plugins", {plugin("apple"), std::filesystem::relative(plugin("lemon"), scratch())}).report;
    EXPECT_NEAR(report.function("apple").total, 0.2, 0.06);
    EXPECT_NEAR(report.function("lemon").total, 0.2, 0.06);
}

TEST(Sample, WaitsAreFoundInAPidNamespace) {
    REQUIRE_NAMESPACES();
    const Words own_pids = {"unshare", "--map-root-user", "--pid", "--fork"};
    const Report found = profile({"sample"}, own_pids + Words{build("hard_to_see.cpp"), "names"}).report;
    EXPECT_GT(found.thread("dozer").wait, 0.2);
    EXPECT_GT(found.function("usleep").wait, 0.1);
}

TEST(Sample, JitCodeIsNamedFromItsMapOrExplained) {
    const Profiled named = sample_case("jit", {"LazyCompile:*hot loop", "its successor"});
    std::filesystem::remove("/tmp/perf-" + std::to_string(std::stoi(named.out)) + ".map");
    EXPECT_GT(named.report.share("LazyCompile:*hot loop"), 0.25);
    EXPECT_GT(named.report.share("its successor"), 0.25);
    EXPECT_GT(named.report.share_of_stacks("LazyCompile:*hot loop") + named.report.share_of_stacks("its successor"),
              0.8);
    EXPECT_GT(named.report.share_of_stacks("main"), 0.85);
    EXPECT_TRUE(mentions(sample_case("jit").report.warnings, "/tmp/perf-PID.map"));
}

}  // namespace
}  // namespace fulcrum::testing
