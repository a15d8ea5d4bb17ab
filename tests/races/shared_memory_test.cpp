// What processes share, with threads in their place so that the thread sanitizer sees both sides.
#include <gtest/gtest.h>

#include <thread>

#include "base/clock.h"
#include "collect/trace/slot_reader.h"
#include "collect/trace/traced_process.h"
#include "wire/causal/account.h"
#include "wire/session.h"

namespace fulcrum::wire {
namespace {

TEST(Races, RingKeepsItsOrder) {
    const auto ring = std::make_unique<Ring>();
    constexpr int count = 200'000;
    const std::jthread writer([&] {
        for (int i = 0; i < count;) i += ring->write(ExecFailed{i}) ? 1 : 0;
    });
    int mismatches = 0;
    for (int next = 0; next < count;) {
        ring->drain([&](EventType /*type*/, std::span<const std::byte> bytes) {
            mismatches += std::memcmp(bytes.data(), &next, sizeof next) != 0 ? 1 : 0, ++next;
        });
    }
    EXPECT_EQ(mismatches, 0);
}

TEST(Races, TraceRingKeepsItsOrder) {
    const auto ring = std::make_unique<TraceRing>();
    const auto control = std::make_unique<TraceControl>();
    collect::Recorder recorder("/dev/null", "", nullptr);
    const collect::TracedFunctions functions(recorder, *control, false);
    collect::CallSites sites(recorder.writer());
    collect::TracedProcess process(recorder, sites, getpid(), 1);
    const collect::TickClock clock(read_clock());
    constexpr uint64_t count = 2 * TraceRing::capacity;
    const std::jthread writer([&] {
        for (uint64_t i = 0; i < count; ++i) {
            while (2 * i + 2 - ring->read > TraceRing::capacity) std::this_thread::yield();
            Slot{i, 0, probe_word(Probe::piece)}.publish_in(ring->slots[2 * i % TraceRing::capacity]);
            Slot::of(probe_word(Probe::event, sizeof i), 0, clock.scale().ticks)
                .publish_in(ring->slots[(2 * i + 1) % TraceRing::capacity]);
        }
    });
    uint64_t next = 0;
    const collect::SlotReader::Handler take = [&](collect::SlotReader& /*reader*/,
                                                  const collect::SlotReader::Event& event) {
        const uint64_t wanted = next++;
        return std::memcmp(event.bytes.data(), &wanted, sizeof wanted) == 0;
    };
    collect::SlotReader reader(*ring, process, clock, functions, take);
    while (next < count) reader.read({UINT64_MAX, UINT64_MAX, 0});
    EXPECT_EQ(reader.take_lost(), 0);
}

TEST(Races, PendingStepIsNeverAMixOfTwoCalls) {
    PendingStep pending;
    std::jthread caller([&](const std::stop_token& stop) {
        for (uint32_t call = 1; call == 1 || !stop.stop_requested(); ++call) {
            pending.clear();
            pending.set({.began = call, .object = call, .site = call});
        }
    });
    while (!pending.is_set()) std::this_thread::yield();
    int mixed = 0;
    for (int looks = 0; looks < 200'000; ++looks) {
        const Step step = pending.look().value_or(Step());
        mixed += step.object != step.began || step.site != step.began ? 1 : 0;
    }
    caller = {};
    EXPECT_EQ(mixed, 0);
    EXPECT_TRUE(pending.look());
}

// Each thread has a processor of its own, and time is what it says.
struct OwnProcessor final : AccountHost {
    explicit OwnProcessor(unsigned own) : number(own) {}
    Nanos now() override { return time += 100; }
    unsigned processor() override { return number; }
    Nanos processor_time() override { return time; }
    Usage usage() override { return {}; }
    void report(const Sighting& /*sighting*/, const Targets& /*targets*/) override {}

    unsigned number;
    Nanos time = second;
};

TEST(Races, LedgerLosesNoCreditAndNoVisit) {
    const auto causal = std::make_unique<Causal>();
    Ledger& ledger = causal->ledger;
    constexpr unsigned processors = 4;
    constexpr Nanos rounds = 5000;
    const std::array<ShareTable::Entry, 2> shares = {{{any_role, {10, 10}, {Share::whole, microsecond}},
                                                      {any_role, {10, Route::anywhere}, {Share::whole, microsecond}}}};
    causal->shares.publish(1, shares);
    ledger.select({1, 100}, second);
    std::vector<std::jthread> threads;
    threads.reserve(processors);
    for (unsigned processor = 0; processor < processors; ++processor) {
        threads.emplace_back([&, processor] {
            OwnProcessor host(processor);
            Account account;
            account.open(host, ledger, causal->shares, processor + 1, 1, millisecond);
            for (Nanos round = 0; round < rounds; ++round) {
                account.begin_segment(10, Doing::code);
                account.end_segment(10);
                account.enter_credit();
                while (account.pause() != 0) {
                }
                ProgressPoint* point = causal->progress.find_or_add(round % 2 == 0 ? "even" : "odd");
                point->visits += 1;
                point->stamp(account.time(), account.delay());
            }
        });
    }
    causal->shares.publish(1, shares);
    for (int i = 0; i < 100; ++i) ledger.renew(second), std::this_thread::yield();
    threads.clear();
    for (unsigned processor = 0; processor < processors; ++processor) {
        EXPECT_GE(ledger.processor(processor).delay, 100 * rounds);
        EXPECT_GE(ledger.settled(), ledger.processor(processor).delay);
    }
    EXPECT_EQ(causal->progress.find_or_add("odd")->visits, processors * rounds / 2);
}

}  // namespace
}  // namespace fulcrum::wire
