// What processes share, with threads in their place so that the thread sanitizer sees both sides.
#include <gtest/gtest.h>

#include <thread>

#include "base/clock.h"
#include "collect/trace/slot_reader.h"
#include "collect/trace/traced_process.h"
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

TEST(Races, LedgerLosesNoCreditAndNoVisit) {
    const auto causal = std::make_unique<Causal>();
    Ledger& ledger = causal->ledger;
    constexpr unsigned processors = 4;
    constexpr Nanos rounds = 5000;
    std::vector<std::jthread> threads;
    threads.reserve(processors);
    for (unsigned processor = 0; processor < processors; ++processor) {
        threads.emplace_back([&, processor] {
            for (Nanos round = 0; round < rounds; ++round) {
                const uint32_t span = ledger.open_span(read_clock(), read_clock() + millisecond);
                ledger.credit(processor, 100, read_clock());
                ledger.close_span(span, read_clock());
                ledger.pay(processor, ledger.debt(processor, read_clock()), read_clock());
                ledger.forgive_until(processor, read_clock());
                causal->progress.find_or_add(round % 2 == 0 ? "even" : "odd")->visits += 1;
            }
        });
    }
    for (uint8_t percent = 0; percent < 100; ++percent)
        ledger.select({1, percent}, read_clock()), std::this_thread::yield();
    threads.clear();
    for (unsigned processor = 0; processor < processors; ++processor) {
        EXPECT_GE(ledger.delay_of(processor), 100 * rounds);
        EXPECT_GE(ledger.global(read_clock()), ledger.delay_of(processor));
    }
    EXPECT_EQ(causal->progress.find_or_add("odd")->visits, processors * rounds / 2);
}

}  // namespace
}  // namespace fulcrum::wire
