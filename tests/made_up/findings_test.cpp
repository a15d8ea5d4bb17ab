// The rules of findings, and the time at stake, on runs whose every figure is known.
#include <fmt/format.h>

#include "analysis/analyse.h"
#include "base/clock.h"
#include "made_up/builder.h"

namespace fulcrum::testing {
namespace {

using recording::Activity;
using recording::Clues;
using recording::KernelEntry;

// Of two processors. Thread 1 is the main one.
class SampledRun : public Builder {
public:
    explicit SampledRun(const recording::Machine& machine = {{}, {0, 1}, {0, 1}}) : Builder("sample") {
        writer().write(machine);
        writer().write(recording::Module{{}, 2, "/usr/lib/libc.so.6", "4567"});
        writer().write(recording::Module{{}, 3, "/usr/lib/libgomp.so.1", "89ab"});
        writer().write(recording::Module{{}, 4, "/usr/lib/libmpi.so.40", "cdef"});
        for (const auto& [name, module] : {std::pair<const char*, Id>("pthread_mutex_lock", 2),
                                           {"GOMP_parallel", 3},
                                           {"MPI_Init", 4},
                                           {"MPI_Recv", 4}}) {
            const Id id = frame(name);
            writer().write(recording::Function{{}, id, name, module});
            writer().write(recording::Frame{{}, id, module});
        }
        for (int i = 0; i < 4; ++i) thread("app");
    }

    void spend(Id thread, const Words& functions, Nanos from, Nanos to, const Clues& clues = {},
               Activity activity = Activity::running) {
        const Id node = stack(functions);
        for (Nanos time = from; time < to; ++time)
            writer().write(recording::Sample{{}, thread, node, activity, (time + 1) * ms, ms, 0, clues});
    }
    Clues call(const std::string& called, uint64_t amount = 0) {
        return {KernelEntry::system_call, name(called), 0, 0, amount};
    }

    analysis::Profile analysed(Nanos length = 1000) { return analysis::analyse({{finish(length * ms)}}); }
    // "cause function milliseconds", for each finding.
    Words verdict(Nanos length = 1000) {
        Words found;
        for (const analysis::Finding& one : analysed(length).causes.findings)
            found.push_back(
                fmt::format("{} {} {}", one.cause, one.place.function, (one.at_stake.value_or(0) + ms / 2) / ms));
        return found;
    }
};

TEST(Stakes, TimeCountsForLessWhereThreadsWorkSideBySide) {
    for (const Id threads : {1, 2}) {
        SampledRun run;
        for (Id thread = 1; thread <= threads; ++thread) {
            run.spend(thread, {"log"}, 0, 400, run.call("write", 17));
            run.spend(thread, {"work"}, 400, 1000);
        }
        EXPECT_EQ(run.verdict(), Words{"small_io log 400"});
    }
}

TEST(Stakes, LargeWritesAndSmallSharesAreNoFinding) {
    SampledRun run;
    run.spend(1, {"save"}, 0, 900, run.call("write", 65537));
    run.spend(1, {"log"}, 900, 990, run.call("write", 17));
    EXPECT_EQ(run.verdict(), Words{});
}

TEST(Causes, LookupsAreFoundHoweverLongTheRunWaitsForAProcessor) {
    SampledRun run;
    const Id lookup = run.frame("_dl_lookup_symbol_x");
    run.writer().write(recording::Module{{}, 5, "/usr/lib/ld-linux-x86-64.so.2", "0123"});
    run.writer().write(recording::Function{{}, lookup, "_dl_lookup_symbol_x", 5});
    run.writer().write(recording::Frame{{}, lookup, 5});
    run.spend(1, {"find", "_dl_lookup_symbol_x"}, 0, 80);
    run.spend(1, {"work"}, 80, 250);
    run.spend(1, {"work"}, 250, 1000, {}, Activity::ready);
    EXPECT_EQ(run.verdict(), Words{"dynamic_loader find 80"});
}

TEST(Causes, FsyncCountsOnlyInALoop) {
    for (const uint64_t follows_write : {1, 0}) {
        SampledRun run;
        run.spend(1, {"work"}, 0, 300);
        run.spend(1, {"commit"}, 300, 1000, run.call("fsync", follows_write), Activity::blocked_externally);
        EXPECT_EQ(run.verdict(), follows_write != 0 ? Words{"fsync commit 700"} : Words{});
    }
}

Clues waiting_for_lock(SampledRun& run) {
    Clues clues = run.call("futex");
    clues.address = 0x1000;
    clues.locks = {0x1000};
    return clues;
}

TEST(Causes, LockIsWorthOnlyTheProcessorsThatStoodIdle) {
    SampledRun run;
    for (Nanos turn = 0; turn < 4; ++turn) {
        for (Id thread = 1; thread <= 4; ++thread) {
            if (thread == turn + 1) continue;
            if (turn == 0) run.spend(thread, {"start"}, 0, 2);
            run.spend(thread, {"update", "pthread_mutex_lock"}, turn * 250, turn * 250 + 250, waiting_for_lock(run),
                      Activity::blocked);
        }
        run.spend(turn + 1, {"update", "rehash"}, turn * 250, turn * 250 + 250, {.locks = {0x1000}});
    }
    const analysis::Finding found = run.analysed().causes.findings.at(0);
    EXPECT_EQ(found.place.function, "update");
    EXPECT_NEAR(to_seconds(found.at_stake.value_or(0)), 0.5, 0.005);
    EXPECT_TRUE(mentions(found.evidence, "running in rehash"));
}

TEST(Causes, LockThatIsAStartingGateIsNoFindingButOneThatStarvesIs) {
    for (const bool keeps_it : {false, true}) {
        SampledRun run;
        run.spend(1, {"load"}, 0, 500, {.locks = {0x1000}});
        run.spend(2, {"worker", "pthread_mutex_lock"}, 0, 500, waiting_for_lock(run), Activity::blocked);
        run.spend(2, {"worker"}, 500, 1000, keeps_it ? Clues{.locks = {0x1000}} : Clues());
        EXPECT_EQ(run.verdict(), keeps_it ? Words{"lock_contention worker 500"} : Words{});
    }
}

TEST(Causes, ThreadsAreComparedThoughOpenMpIsLoaded) {
    SampledRun run;
    run.spend(1, {"GOMP_parallel"}, 0, 2);
    run.spend(2, {"worker"}, 0, 1000);
    run.spend(3, {"worker"}, 0, 200);
    EXPECT_EQ(run.verdict(), Words{"imbalance worker 400"});
}

TEST(Causes, SharedLineNeedsAWriterAndTwoProcessors) {
    const auto verdict = [](uint64_t second_address, uint8_t flags, uint32_t second_processor) {
        SampledRun run;
        for (Nanos time = 0; time < 1200; time += 5) {
            run.spend(1, {"count"}, time, time + 5, {.address = 0x1000, .flags = flags, .processor = 1});
            run.spend(2, {"count"}, time, time + 5,
                      {.address = second_address, .flags = flags, .processor = second_processor});
        }
        const Words found = run.verdict(1200);
        return found.empty() ? "" : found[0].substr(0, found[0].find(' '));
    };
    EXPECT_EQ(verdict(0x1008, Clues::writes, 2), "false_sharing");
    EXPECT_EQ(verdict(0x1000, Clues::writes | Clues::is_atomic, 2), "atomic_contention");
    EXPECT_EQ(verdict(0x1040, Clues::writes, 2), "");
    EXPECT_EQ(verdict(0x1008, 0, 2), "");
    EXPECT_EQ(verdict(0x1008, Clues::writes, 1), "");
}

TEST(Causes, MoreThreadsThanProcessorsAreNoFindingUnlessTheySpin) {
    for (const bool spins : {false, true}) {
        SampledRun run;
        for (Nanos time = 0; time < 1000; time += 10) {
            for (Id thread = 1; thread <= 4; ++thread) {
                run.spend(thread, {"work"}, time, time + 3);
                run.spend(thread, {"meet"}, time + 3, time + 5, spins ? run.call("sched_yield") : Clues());
                run.spend(thread, {"work"}, time + 5, time + 10, {}, Activity::ready);
            }
        }
        EXPECT_EQ(run.verdict(), spins ? Words{"oversubscription meet 400"} : Words{});
    }
}

TEST(Causes, SpinningIsFoundUnderOtherLoadButNotInARunThatMostlySleeps) {
    for (const Activity rest : {Activity::ready, Activity::blocked}) {
        SampledRun run;
        for (Nanos time = 0; time < 1000; time += 20) {
            run.spend(1, {"meet"}, time, time + 1, run.call("sched_yield"));
            run.spend(1, {"meet"}, time + 1, time + 20, {}, rest);
            run.spend(2, {"other"}, time, time + 20, {}, Activity::ready);
        }
        EXPECT_EQ(run.verdict(), rest == Activity::ready ? Words{"spinning meet 0"} : Words{});
    }
}

TEST(Causes, ThrottlingIsOursOnlyIfWeUsedTheQuota) {
    for (const Nanos worked : {50, 5}) {
        SampledRun run({{}, {0, 1}, {0, 1}, 32, 100, 50, 500 * ms});
        for (Nanos time = 0; time < 1000; time += 100) {
            run.spend(1, {"work"}, time, time + worked);
            run.spend(1, {"work"}, time + worked, time + 100, {}, Activity::ready);
        }
        EXPECT_EQ(run.verdict(), worked == 50 ? Words{"throttling  500"} : Words{});
    }
}

TEST(Causes, DenormalsCountOnlyWhereTheyAreSlow) {
    for (const uint32_t cost : {1000, 110}) {
        SampledRun run({{}, {0, 1}, {0, 1}, 32, cost});
        run.spend(1, {"filter"}, 0, 1000, {.flags = Clues::has_denormal});
        EXPECT_EQ(run.verdict(), cost == 1000 ? Words{"denormals filter 900"} : Words{});
    }
}

TEST(Causes, HugePagesSaveOnlyWhatFaultsCostTheKernel) {
    // With few faults in that time, most of it was a hypervisor's.
    for (const auto& [faults, expected] : {std::pair<uint64_t, Words>(200'000, {"page_faults load 300"}),
                                           {60'000, {"page_faults load 150"}},
                                           {20'000, {}}}) {
        SampledRun run;
        run.writer().write(recording::Start{.mode = "sample", .period = ms, .samples_heap = true});
        const uint64_t size = faults * least_page_size;
        run.writer().write(recording::BlockTaken{{}, 1, run.stack({"load"}), 1, 1 << 20, size, 1000});
        run.spend(1, {"fill"}, 1, 401, {.entry = KernelEntry::page_fault, .address = 2 << 20});
        run.spend(1, {"work"}, 401, 1000);
        run.writer().write(recording::Metrics{
            {}, 1000 * ms, {{recording::Metric::minor_faults, faults}, {recording::Metric::peak_memory, size}}});
        EXPECT_EQ(run.verdict(), expected) << faults;
    }
}

TEST(Counters, CountForAFunctionOnlyInBurstsThatItHadToItself) {
    SampledRun run({{}, {0, 1}, {0, 1}, 32, 1000});
    run.spend(1, {"filter"}, 0, 500, {.flags = Clues::has_denormal});
    run.writer().write(recording::Counted{{}, 1, 500 * ms, 15 * ms, 8000, 2000, 30, 4});
    run.spend(1, {"filter"}, 500, 510);
    run.spend(1, {"other"}, 510, 515);
    run.writer().write(recording::Counted{{}, 1, 515 * ms, 15 * ms, 1000, 9000, 0, 0});
    const analysis::Causes found = run.analysed().causes;
    EXPECT_EQ(found.counters.size(), 1);
    EXPECT_TRUE(mentions(found.findings.at(0).evidence,
                         "; filter does 0.25 instructions a cycle, with 15.0 cache misses and 2.0 mispredicted"));
}

TEST(Causes, SerialCodeIsWorkAndNotWaiting) {
    for (const Activity activity : {Activity::running, Activity::blocked_externally}) {
        SampledRun run;
        run.spend(1, {"main", "read_input"}, 0, 600, {}, activity);
        run.spend(1, {"main", "GOMP_parallel", "body"}, 600, 1000);
        run.spend(2, {"GOMP_parallel", "body"}, 600, 1000);
        EXPECT_EQ(run.verdict(), activity == Activity::running ? Words{"serial read_input 300"} : Words{});
    }
}

TEST(Causes, RanksAreComparedAfterMpiInitAndOnlyIfTheyShareTheWork) {
    for (const std::string first_does : {"solve", "hand_out"}) {
        SampledRun run;
        for (uint32_t rank = 0; rank < 2; ++rank) {
            const Id thread = run.thread("app", 105 + rank);
            run.writer().write(recording::Rank{.pid = 105 + rank, .rank = rank, .ranks = 2});
            const Nanos until = rank == 0 ? 400 : 1000;
            run.spend(thread, {"main", "parse"}, 0, 100);
            run.spend(thread, {"main", "MPI_Init"}, 100, 200);
            run.spend(thread, {"main", rank == 0 ? first_does : "solve"}, 200, until);
            run.spend(thread, {"main", "MPI_Recv"}, until, 1000, {}, Activity::ready);
            run.spend(thread, {"main", "MPI_Init"}, 990, 1000, {}, Activity::blocked);
        }
        const analysis::Profile found = run.analysed();
        EXPECT_DOUBLE_EQ(found.job.value().efficiency.value().load_balance, 0.625);
        ASSERT_EQ(found.causes.findings.size(), first_does == "solve" ? 1 : 0);
        for (const analysis::Finding& finding : found.causes.findings) EXPECT_EQ(finding.at_stake, 300 * ms);
    }
}

TEST(Efficiency, CommunicationDividesIntoSerialisationAndTransfer) {
    const auto found = analysis::Efficiency::of({{60, 40, 20}, {30, 70, 45}}).value();
    EXPECT_DOUBLE_EQ(found.load_balance, 0.75);
    EXPECT_DOUBLE_EQ(found.communication, 0.6);
    EXPECT_DOUBLE_EQ(found.serialisation.value(), 0.75);
    EXPECT_DOUBLE_EQ(found.transfer().value(), 0.8);
}

TEST(HeapSamples, GrowthMustLastAndReleasesMayComeFirst) {
    const auto verdict = [](Nanos until, bool frees) {
        SampledRun run;
        run.writer().write(recording::Start{.mode = "sample", .period = ms, .samples_heap = true});
        run.spend(1, {"main"}, 0, 1000);
        const Id stack = run.stack({"main", "remember"});
        for (Nanos time = 1; time < until; ++time) {
            if (frees) run.writer().write(recording::BlockReleased{{}, 101, time * ms + 1, time << 20});
            run.writer().write(recording::BlockTaken{{}, 1, stack, time * ms, time << 20, 1 << 20, 1000});
        }
        return run.verdict();
    };
    EXPECT_EQ(verdict(1000, false), Words{"heap_growth remember 0"});
    EXPECT_EQ(verdict(500, false), Words{});
    EXPECT_EQ(verdict(1000, true), Words{});
}

}  // namespace
}  // namespace fulcrum::testing
