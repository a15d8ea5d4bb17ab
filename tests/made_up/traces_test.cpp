// Calls, locks, memory, teams and devices in the report of a trace.
#include <sstream>

#include "made_up/builder.h"

namespace fulcrum::testing {
namespace {

using recording::Operation;
using wire::OperationKind;

TEST(Calls, HaveTheirTimesAndTheirSpread) {
    Builder run("trace");
    const Id thread = run.thread("first");
    run.enter(thread, "main", 0);
    // The Nth takes N ms, of which the first is in `check`.
    for (Nanos n = 1; n <= 100; ++n) {
        run.enter(thread, "handle", n * 200 * ms);
        run.call(thread, "check", n * 200 * ms, (n * 200 + 1) * ms);
        run.leave(thread, n * 201 * ms);
    }
    run.leave(thread, 21 * second);
    const Path recording = run.finish(21 * second);
    const Fields handle = trace_report({recording}).function("handle");
    EXPECT_EQ(handle["calls"], 100);
    EXPECT_EQ(handle["total_seconds"], 5.05);
    EXPECT_EQ(handle["self_seconds"], 4.95);
    EXPECT_EQ(handle["mean_seconds"], 0.0505);
    EXPECT_NEAR(handle["median_seconds"], 0.05, 0.001);
    EXPECT_NEAR(handle["p99_seconds"], 0.099, 0.002);
    EXPECT_EQ(handle["slowest/0/seconds"], 0.1);
    EXPECT_EQ(handle["slowest/0/start_seconds"], 20);
    EXPECT_EQ(handle["slowest/4/seconds"], 0.096);

    const TraceReport last = trace_report({recording, "--from", "19.85"});
    EXPECT_EQ(last.function("handle")["calls"], 1) << "a call counts where it begins";
    EXPECT_EQ(last.function("handle")["total_seconds"], 0.149);
}

TEST(Calls, ThatWereCutShortLastUntilTheLastEvent) {
    Builder run("trace");
    const Id thread = run.thread("only");
    run.writer().flush({{}, 1 * ms});
    run.call(thread, "work", 1 * ms, 180 * ms);
    EXPECT_EQ(trace_report({run.break_off()})["seconds"], 0.18);
}

TEST(Calls, FoldedExportOfDeepRecursionIsBounded) {
    Builder run("trace");
    const Id thread = run.thread("only");
    constexpr Nanos depth = 8000;
    for (Nanos i = 0; i < depth; ++i) run.enter(thread, i % 2 == 0 ? "a" : "b", i * ms);
    for (Nanos i = 0; i < depth; ++i) run.leave(thread, (depth + i) * ms);
    std::istringstream folded(printed({"export", run.finish(2 * depth * ms), "--format", "folded", "-o", "-"}));
    EXPECT_LT(folded.str().size(), 2'000'000);
    Nanos sum = 0;
    for (std::string line; std::getline(folded, line);) sum += std::stoull(line.substr(line.rfind(' ')));
    EXPECT_EQ(sum, (2 * depth - 1) * ms);
}

TEST(Locks, WaitIsSharedOutAmongTheHoldsThatItOverlapped) {
    Builder run("trace");
    run.writer().write(recording::TraceSettings{.locks = true});
    const Id holder = run.thread("holder");
    const Id waiter = run.thread("waiter");
    const auto take = [&](Id thread, const char* function, Nanos from, Nanos to) {
        run.writer().write(
            Operation{{}, thread, OperationKind::mutex, false, 64, to, to - from, 0, run.site(function)});
    };
    const auto give = [&](Id thread, Nanos time) {
        run.writer().write(Operation{{}, thread, OperationKind::mutex, true, 64, time});
    };
    take(holder, "fills", 0, 0), give(holder, 40 * ms);
    take(holder, "sorts", 40 * ms, 40 * ms), give(holder, 50 * ms);
    take(waiter, "reads", 10 * ms, 50 * ms), give(waiter, 55 * ms);
    const Fields lock = trace_report({run.finish(60 * ms)}).list("locks").at(0);
    EXPECT_EQ(lock["uses"], 3);
    EXPECT_EQ(lock["waits"], 1);
    EXPECT_EQ(lock["wait_seconds"], 0.04);
    EXPECT_EQ(lock["hold_seconds"], 0.055);
    EXPECT_NEAR(lock.find("holders", "function", "fills")["blocking_seconds"], 0.03, 1e-8);
    EXPECT_NEAR(lock.find("holders", "function", "sorts")["blocking_seconds"], 0.01, 1e-8);
    EXPECT_EQ(lock.text("waiters/0/function"), "reads");
    EXPECT_EQ(lock["wakes/0/from_tid"], 101);
    EXPECT_EQ(lock["wakes/0/to_tid"], 102);
}

TEST(Locks, ReaderIsHeldUpOnlyByAWriter) {
    Builder run("trace");
    run.writer().write(recording::TraceSettings{.locks = true});
    const auto hold = [&](const char* function, OperationKind kind, Nanos asked, Nanos from, Nanos to) {
        const Id thread = run.thread(function);
        run.writer().write(Operation{{}, thread, kind, false, 64, from, from - asked, 0, run.site(function)});
        run.writer().write(Operation{{}, thread, OperationKind::write_lock, true, 64, to});
    };
    hold("browses", OperationKind::read_lock, 0, 0, 30 * ms);
    hold("updates", OperationKind::write_lock, 30 * ms, 30 * ms, 40 * ms);
    hold("reads", OperationKind::read_lock, 20 * ms, 40 * ms, 41 * ms);
    const Fields lock = trace_report({run.finish(50 * ms)}).list("locks").at(0);
    EXPECT_EQ(lock.find("holders", "function", "updates")["blocking_seconds"], 0.02);
    EXPECT_EQ(lock.find("holders", "function", "browses")["blocking_seconds"], 0);
}

TEST(Memory, BlocksAreLeakedAtAnExitButNotAtAnExec) {
    Builder run("trace");
    run.writer().write(recording::TraceSettings{.memory = true});
    for (const auto& [pid, by_exec, bytes] : {std::tuple(101U, true, 8U << 20), {102U, false, 3U << 20}}) {
        const Id thread = run.thread("first", pid);
        run.writer().write(
            Operation{{}, thread, OperationKind::allocation, false, 64, ms, 0, bytes, run.site("loads")});
        run.writer().write(recording::ImageEnded{{}, pid, by_exec});
    }
    const Path recording = run.finish(2 * ms);
    const TraceReport found = trace_report({recording});
    EXPECT_EQ(found["memory/bytes"], 11 << 20);
    EXPECT_EQ(found["memory/peak_bytes"], 8 << 20);
    EXPECT_EQ(found["memory/leaked_bytes"], 3 << 20);
    for (const char* size : {"11.0 MiB", "8.0 MiB", "3.0 MiB"})
        EXPECT_TRUE(mentions(printed({"report", recording}), size));
}

TEST(Teams, ImbalanceIsWhatEvenWorkWouldSave) {
    Builder run("trace");
    const Id thread = run.thread("first");
    const Id uneven = run.callable("uneven", recording::CallableKind::region);
    const Id even = run.callable("even", recording::CallableKind::region);
    for (const Nanos end : {10 * ms, 30 * ms}) {
        run.writer().write(recording::Team{{}, thread, uneven, end, 9 * ms, 24 * ms, 8 * ms, 4, 3});
        run.writer().write(recording::Team{{}, thread, even, end + 10 * ms, 9 * ms, 32 * ms, 8 * ms, 4, 0});
    }
    const TraceReport found = trace_report({run.finish(40 * ms)});
    const Fields region = found.find("openmp", "name", "uneven");
    EXPECT_EQ(region["runs"], 2);
    EXPECT_EQ(region["seconds"], 0.018);
    EXPECT_EQ(region["work_seconds"], 0.048);
    EXPECT_DOUBLE_EQ(region["imbalance"], 25);
    EXPECT_EQ(region["imbalance_seconds"], 0.004);
    EXPECT_EQ(region["busiest_thread"], 3);
    EXPECT_EQ(found.find("openmp", "name", "even")["imbalance"], 0);
}

// Ten rounds of 10 ms. The device works first, on two queues at once, and the host then prepares the next round.
Path offloaded(Nanos on_device) {
    Builder run("trace");
    const Id thread = run.thread("first");
    for (const Id queue : {1, 2}) run.writer().write(recording::DeviceQueue{{}, queue, 101, "gpu", queue - 1});
    const Id kernel = run.name("relax");
    const Id launch = run.site("launch");
    for (Nanos start = 0; start < 100 * ms; start += 10 * ms) {
        run.writer().write(
            recording::DeviceWork{{}, 1, wire::DeviceKind::kernel, kernel, start, on_device, 0, thread, launch});
        run.writer().write(recording::DeviceWork{{}, 2, wire::DeviceKind::to_host, 0, start, ms, 5000, thread, launch});
        run.call(thread, "prepare", start + on_device, start + 10 * ms);
    }
    return run.finish(100 * ms);
}

TEST(Devices, OverlappingWorkCountsOnceAndGapsGoToTheHostsCode) {
    const TraceReport found = trace_report({offloaded(2 * ms)});
    EXPECT_EQ(found["devices/0/busy_seconds"], 0.02);
    EXPECT_EQ(found["devices/0/idle_seconds"], 0.072);
    EXPECT_NEAR(found["devices/0/utilisation"], 100.0 * 20 / 92, 0.01);
    EXPECT_EQ(found["devices/0/gap_count"], 9);
    EXPECT_EQ(found.find("devices/0/idle_during", "function", "prepare")["seconds"], 0.072);
    EXPECT_EQ(found.find("kernels", "name", "relax")["seconds"], 0.02);
    EXPECT_EQ(found.find("copies", "name", "copy to host")["bytes_per_second"], 5e6);
}

TEST(Devices, ReportSaysWhichSideSetsThePace) {
    EXPECT_TRUE(mentions(printed({"report", offloaded(2 * ms)}), "the host holds it up, most of all in prepare"));
    EXPECT_TRUE(mentions(printed({"report", offloaded(9500 * microsecond)}), "it sets the pace"));
}

TEST(Devices, ExportsGoByTheKindOfWorkAndTheDevicesNumberAndNotByNames) {
    Builder run("trace");
    const Id thread = run.thread("first");
    run.writer().write(recording::DeviceQueue{{}, 1, 101, "MI300", 0, 2});
    // As older recordings have it.
    run.writer().write(recording::DeviceQueue{{}, 2, 101, "HIP device 5, MI300", 1});
    run.writer().write(recording::DeviceWork{{}, 1, wire::DeviceKind::kernel, run.name("copy"), 0, ms, 0, thread});
    run.writer().write(recording::DeviceWork{{}, 1, wire::DeviceKind::kernel, run.name("fill"), ms, ms, 0, thread});
    run.writer().write(recording::DeviceWork{{}, 2, wire::DeviceKind::some_copy, 0, 2 * ms, ms, 64, thread});
    run.call(thread, "shmem_of_my_own", 0, ms);
    const Path recording = run.finish(3 * ms);

    const Path trace = fresh_path("kinds.pftrace");
    printed({"export", recording, "--format", "perfetto", "-o", trace});
    const auto slices_of = [&](const std::string& category) {
        const std::string script = R"sh(protoc --decode_raw <"$0" >"$0.txt"
id=$(grep -B1 "2: \"$1\"" "$0.txt" | sed -n 's/^ *1: //p')
grep "^    3: $id$" "$0.txt" | wc -l)sh";
        return std::stoi(must({"sh", "-c", script, trace, category}));
    };
    EXPECT_EQ(slices_of("rocm_kernel_dispatch"), 2);
    EXPECT_EQ(slices_of("rocm_memory_copy"), 1);
    EXPECT_EQ(slices_of("shmem"), 0);

    const Path database = fresh_path("kinds.db");
    printed({"export", recording, "--format", "rocpd", "-o", database});
    EXPECT_EQ(must({"sqlite3", database, "SELECT type_index FROM rocpd_info_agent WHERE type = 'GPU' ORDER BY id"}),
              "2\n5\n");
}

TEST(Usage, TotalsAreOfTheWindowAndLevelsAreItsHighest) {
    using recording::Metric;
    Builder run("sample");
    run.sample(run.thread("first"), {"main"}, 0, 400 * ms);
    for (const auto& [time, faults, bytes] :
         {std::tuple(100 * ms, 10U, 9000U), {200 * ms, 30U, 5000U}, {300 * ms, 70U, 2000U}})
        run.writer().write(recording::Metrics{{}, time, {{Metric::minor_faults, faults}, {Metric::memory, bytes}}});
    const Path recording = run.finish(400 * ms);
    EXPECT_EQ(trace_report({recording})["metrics/minor_faults"], 70);
    const TraceReport later = trace_report({recording, "--from", "0.15"});
    EXPECT_EQ(later["metrics/minor_faults"], 60);
    EXPECT_EQ(later["metrics/peak_memory_bytes"], 5000);
}

}  // namespace
}  // namespace fulcrum::testing
