// Each cause is found in a real program that has it, at the right line, and not in its cured twin.
// tests/made_up has the exact figures, and the benchmark holds the time at stake to what the cure gains.
#include "support/ailments.h"

#include "support/clusters.h"
#include "support/expect.h"
#include "support/processor.h"

namespace fulcrum::testing {
namespace {

Fields diagnosed(const Words& program, const Words& mode = {"sample"}, const Words& launcher = {}) {
    const Profiled run = profile(mode, program, launcher);
    EXPECT_EQ(run.status, 0) << run.err;
    return trace_report({run.recording});
}

class Ailments : public ::testing::TestWithParam<size_t> {};

TEST_P(Ailments, AreFoundAndTheirTwinsAreNot) {
    REQUIRE_TWO_PROCESSORS();
    const Ailment& ailment = ailments[GetParam()];
    REQUIRE_HARDWARE(has_wide_vectors() || ailment.name != std::string_view("narrow"), "the processor has no AVX2");
    if (ailment.cause == std::string_view("false_sharing") || ailment.cause == std::string_view("atomic_contention")) {
        REQUIRE_CACHES();
    }
    const Fields finding = diagnosed(ailing(ailment.name)).find("findings", "cause", ailment.cause);
    EXPECT_EQ(finding["line"], ailment.mark != nullptr ? line_marked("ailments.cpp", ailment.mark) : 0);
    EXPECT_TRUE(mentions(finding.text("evidence"), ailment.mention));
    EXPECT_FALSE(diagnosed(ailing(ailment.name, true)).has_item("findings", "cause", ailment.cause));
}

INSTANTIATE_TEST_SUITE_P(Findings, Ailments, ::testing::Range<size_t>(0, ailments.size()),
                         [](const auto& one) { return std::string(ailments[one.param].name); });

TEST(Findings, NeedNeitherPerfNorPrivilegeAndComeFromExplainToo) {
    const Words fulcrum = as_ordinary_user() + without_perf() + Words{install("findings")};
    const Fields found = diagnosed(ailing("refaults"), {"explain"}, fulcrum);
    EXPECT_EQ(found.text("findings/0/cause"), "page_faults");
    EXPECT_EQ(found["findings/0/line"], line_marked("ailments.cpp", "refaults"));
    EXPECT_EQ(found.text("kernel/0/name"), "[page fault]");
    EXPECT_TRUE(found.has_item("kernel", "name", "munmap"));
}

TEST(Findings, FieldsOnTheHeapAreNamedByTheirPointer) {
    REQUIRE_TWO_PROCESSORS();
    REQUIRE_CACHES();
    const std::string evidence =
        diagnosed(ailing("heap_neighbours")).find("findings", "cause", "false_sharing").text("evidence");
    EXPECT_TRUE(mentions(evidence, "shared->hits in "));
    EXPECT_TRUE(mentions(evidence, "shared->misses in "));
    EXPECT_FALSE(diagnosed(ailing("heap_neighbours", true)).has_item("findings", "cause", "false_sharing"));
}

TEST(Findings, CountersAreReadWhereThereAreSomeUnlessTheProgramReadsThem) {
    REQUIRE_PERF();
    const Words with_counters = {
        "env", "LD_PRELOAD=" + build("mock_counters.cpp", {"g++", "-O2", "-shared", "-fPIC"}).string(), fulcrum_path()};
    const Words program = {build_text("counting.c", R"(#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int main(int count, char** words) {
    struct perf_event_attr own = {PERF_TYPE_SOFTWARE, sizeof own, .exclude_kernel = 1};
    if (count > 1 && syscall(SYS_perf_event_open, &own, 0, -1, -1, 0) < 0) return 1;
    while (clock() < CLOCKS_PER_SEC * 3 / 2)
        for (volatile int i = 0; i < 1000000; ++i) {}
}
)",
                                      {"gcc", "-O2", "-g"})};
    const Fields counted = diagnosed(program, {"sample"}, with_counters).find("counters", "function", "main");
    EXPECT_NEAR(counted["instructions_per_cycle"], 1, 0.5);
    EXPECT_EQ(counted["cache_misses_per_1000"], 0);
    EXPECT_FALSE(diagnosed(program + Words{"own"}, {"sample"}, with_counters).has("counters/0/function"));
}

TEST(Findings, PythonThreadsWaitForTheGil) {
    write_file(scratch() / "counting.py", R"(import sys, threading
def count():
    for i in range(10_000_000): i * i
threads = [threading.Thread(target=count) for _ in range(2)]
for thread in threads:
    thread.start()
    if len(sys.argv) > 1: thread.join()
)");
    REQUIRE_TWO_PROCESSORS();
    const Words program = {"/usr/bin/python3", scratch() / "counting.py"};
    EXPECT_EQ(diagnosed(program).find("findings", "cause", "gil")["line"], 3);
    EXPECT_FALSE(diagnosed(program + Words{"in turn"}).has_item("findings", "cause", "gil"));
}

TEST(Findings, ACallBlocksTheEventLoop) {
    write_file(scratch() / "blocking.py", R"(import asyncio, sys, time
async def handle():
    if len(sys.argv) > 1: return await asyncio.to_thread(time.sleep, 0.6)
    time.sleep(0.6)
asyncio.run(handle())
)");
    const Words program = {"/usr/bin/python3", scratch() / "blocking.py"};
    EXPECT_EQ(diagnosed(program).find("findings", "cause", "blocked_event_loop")["line"], 4);
    EXPECT_FALSE(diagnosed(program + Words{"cured"}).has_item("findings", "cause", "blocked_event_loop"));
}

TEST(Findings, WorkersOfOpenMpStandUnderTheCodeThatOpenedTheRegion) {
    const TraceReport found = trace_report({profile({"sample"}, ailing("uneven_team")).recording});
    // The worker has seven eighths of it.
    const double shared = found.function("(anonymous namespace)::share")["total_seconds"];
    EXPECT_GE(found.function("(anonymous namespace)::uneven_team")["total_seconds"], shared * 0.99);
    EXPECT_NEAR(found["openmp_time/working_seconds"], shared, shared / 10);
}

TEST(Findings, RanksHaveTheirEfficiencies) {
    const Words job = mpirun("openmpi") + Words{build_with_mpi("openmpi", "stages_mpi.cpp"), "60", "1", "0", "0"};
    // One rank works 7 for the other's 2.
    EXPECT_NEAR(diagnosed(job)["efficiency/load_balance"], 64, 15);
    for (const std::string mode : {"trace", "explain"}) {
        const Fields found = diagnosed(job, {mode});
        EXPECT_LT(found["efficiency/parallel"], 90) << mode;
        EXPECT_GE(found["efficiency/serialisation"], found["efficiency/communication"]) << mode;
        EXPECT_GE(found["efficiency/transfer"], found["efficiency/communication"]) << mode;
    }
}

TEST(Findings, UnevenRanksAreFoundAndEvenOnesAreNot) {
    REQUIRE_TWO_PROCESSORS();
    EXPECT_EQ(diagnosed(uneven_ranks(false)).find("findings", "cause", "imbalance").text("function"), "share");
    EXPECT_FALSE(diagnosed(uneven_ranks(true)).has_item("findings", "cause", "imbalance"));
}

TEST(Waits, ParkedThreadsAreSetApart) {
    const Profiled run = profile({"sample"}, ailing("parked"));
    const TraceReport found = trace_report({run.recording});
    EXPECT_GT(found.function("(anonymous namespace)::wait_for_work")["idle_seconds"], 1);
    EXPECT_EQ(found.function("(anonymous namespace)::wait_for_answer")["idle_seconds"], 0);
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", run.recording}), "in which threads were idle"));
}

TEST(Kernel, IsDividedByItsFunctionsWhereThatIsAllowed) {
    REQUIRE_PERF();
    const bool may_look = !mentions(must({fulcrum_path(), "doctor"}), "[kernel] time has no callers");
    const Fields found = diagnosed({"dd", "if=/dev/urandom", "of=/dev/null", "bs=64k", "count=20000"});
    EXPECT_EQ(found.text("kernel/0/name"), "read");
    EXPECT_EQ(found.has("kernel_functions/0/name"), may_look);
}

TEST(Heap, IsEstimatedAndExportedUnlessItIsOff) {
    const Profiled run = profile({"sample"}, ailing("leak"));
    const Fields site = trace_report({run.recording}).list("heap").at(0);
    EXPECT_EQ(site["line"], line_marked("ailments.cpp", "leak"));
    EXPECT_NEAR(site["bytes"], 120e6, 60e6);
    EXPECT_NEAR(site["blocks"] * 2000, site["bytes"], site["bytes"] / 20);
    EXPECT_EQ(site["unfreed_bytes"], site["bytes"]);
    const Path exported = fresh_path("heap.pb.gz");
    must({fulcrum_path(), "export", run.recording, "--format", "pprof", "-o", exported});
    EXPECT_TRUE(mentions(must({"zcat", exported}), "inuse_space"));
    EXPECT_FALSE(diagnosed(ailing("refaults", true), {"sample", "--heap", "off"}).has("heap/0/bytes"));
}

TEST(Annotate, ShowsSourceAndInstructionsWithoutTheProgram) {
    const Path program = build_text("summing.c", R"(static inline long mixed(long sum, long i) {
    return sum * 31 + i;
}
int main(int count, char** words) {
    long sum = 0;
    for (long i = 0; i < 300000000L * count; ++i)
        sum = mixed(sum, i);
    return sum == 1;
}
)",
                                    {"gcc", "-O2", "-g"});
    const Path recording = profile({"sample"}, {program}).recording;
    std::filesystem::remove_all(program.parent_path());
    const auto annotated = [&](const Words& words) {
        return run(Words{fulcrum_path(), "annotate", recording} + words);
    };
    const Fields whole = fields_of(annotated({"main", "--json"}).out);
    double in_loop = 0;
    for (const Fields& one : whole.list("functions/0/instructions")) in_loop += one["loop_depth"] * one["seconds"];
    EXPECT_NEAR(in_loop, trace_report({recording}).function("main")["total_seconds"], 0.01);
    EXPECT_TRUE(mentions(annotated({"main"}).out, "sum = mixed(sum, i);"));
    EXPECT_TRUE(mentions(annotated({"main"}).out, " ret"));
    EXPECT_EQ(fields_of(annotated({"mix", "--json"}).out).text("functions/0/instructions/0/inlined_into"), "main");
    EXPECT_TRUE(mentions(annotated({"mian"}).err, "The nearest is main"));
    EXPECT_EQ(annotated({}).status, 2);
}

}  // namespace
}  // namespace fulcrum::testing
