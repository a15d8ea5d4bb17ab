// The releases and acquires of docs/memory-order.md, in a fixed order of turns that the sanitizer knows nothing of.
//
// It judges only plain memory. Where an ordering guards other atomics, a plain `witness` goes the same way.
#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <thread>

#include "base/clock.h"
#include "collect/trace/slot_reader.h"
#include "collect/trace/traced_thread.h"
#include "cpu/syscall.h"
#include "wire/session.h"

namespace fulcrum::wire {
namespace {

// Orders threads through the kernel, by raw system calls, which the sanitizer does not see.
class Baton {
public:
    void give() const { call(SYS_write); }
    void await() const { call(SYS_read); }

private:
    void call(long number) const {
        uint64_t count = 1;
        EXPECT_EQ(raw_syscall(number, event_.get(), &count, sizeof count), sizeof count);
    }

    Descriptor event_{eventfd(0, EFD_CLOEXEC)};
};

// Each runs in a thread of its own, after the one before.
void in_turn(std::initializer_list<std::function<void()>> turns) {
    const Baton done;
    std::vector<std::jthread> threads;
    for (const std::function<void()>& turn : turns) {
        threads.emplace_back([&] { turn(), done.give(); });
        done.await();
    }
}

// A second thread, which does its work each time that it is given a turn.
class Partner {
public:
    explicit Partner(std::function<void()> work)
        : thread_([this, work = std::move(work)](const std::stop_token& stop) {
              for (go_.await(); !stop.stop_requested(); go_.await()) work(), done_.give();
          }) {}
    ~Partner() { thread_.request_stop(), go_.give(); }
    Partner(const Partner&) = delete;
    Partner& operator=(const Partner&) = delete;

    void take_turn() const { go_.give(), done_.await(); }

private:
    Baton go_;
    Baton done_;
    std::jthread thread_;
};

TEST(Orderings, RingIsRefilledDuringADrainAndAfterIt) {
    const auto ring = std::make_unique<Ring>();
    const std::array<char, 1000> tail = {};
    int written = 0;
    int read = 0;
    {
        const Partner writer([&] {
            while (ring->write(ExecFailed{}, tail.data(), tail.size())) ++written;
        });
        writer.take_turn();
        ring->drain([&](EventType /*type*/, std::span<const std::byte> /*bytes*/) {
            if (++read == 2) writer.take_turn();
        });
        writer.take_turn();
    }
    EXPECT_GT(read, 2);
    EXPECT_EQ(written, 2 * read);
}

TEST(Orderings, StepRingIsRefilled) {
    const auto ring = std::make_unique<StepRing>();
    const Partner writer([&] {
        while (ring->backlog() < StepRing::capacity) ring->push({.object = 1});
    });
    uint64_t sum = 0;
    for (int lap = 0; lap < 2; ++lap) {
        writer.take_turn();
        EXPECT_TRUE(ring->drain([&](const Step& step) { sum += step.object; }));
    }
    EXPECT_EQ(sum, 2 * StepRing::capacity);
}

struct ReadTraceRing {
    std::unique_ptr<TraceRing> ring = std::make_unique<TraceRing>();
    std::unique_ptr<TraceControl> control = std::make_unique<TraceControl>();
    collect::Recorder recorder{"/dev/null", "", nullptr};
    collect::TracedFunctions functions{recorder, *control, false};
    collect::CallSites sites{recorder.writer()};
    collect::TracedProcess process{recorder, sites, getpid(), 1};
    collect::TickClock clock{read_clock()};
    collect::SlotReader::Handler refuse = [](auto&... /*arguments*/) { return false; };
    collect::SlotReader reader{*ring, process, clock, functions, refuse};
};

TEST(Orderings, TraceSlotIsUsedAgainOnceItIsRead) {
    ReadTraceRing trace;
    const Slot piece = {0, 0, probe_word(Probe::piece)};
    in_turn({[&] { piece.publish_in(trace.ring->slots[0]); },
             [&] {
                 trace.reader.read({UINT64_MAX, UINT64_MAX, 0});
             },
             [&] {
                 ASSERT_EQ(trace.ring->read, 1);
                 piece.publish_in(trace.ring->slots[0]);
             }});
}

TEST(Orderings, BurstOfCallsReadsOnlyFilledSlots) {
    ReadTraceRing trace;
    collect::TracedThread thread(trace.recorder, trace.functions, trace.process, std::make_shared<collect::Track>(),
                                 ThreadBegan{{0x1000, 0x2000}}, 0, [] {});
    thread.update_window(0);
    trace.functions.add_import("called");
    ASSERT_NE(trace.functions.wanted(1), nullptr);

    size_t next = 0;
    const Partner writer([&] {
        for (const uint32_t word : {probe_word(Probe::entry, 1), probe_word(Probe::exit)})
            Slot::of(word, 0x1800, 0).publish_in(trace.ring->slots[next++]);
    });
    for (size_t call = 0; call < 2; ++call) {
        writer.take_turn();
        EXPECT_EQ(thread.calls().take_burst({&trace.ring->slots[2 * call], 4}, trace.clock.scale(), UINT64_MAX), 2);
    }
}

TEST(Orderings, ExperimentComesWithWhatWasSetForIt) {
    const auto ledger = std::make_unique<Ledger>();
    int witness = 0;
    in_turn({[&] {
                 witness = 1, ledger->select({7, 50}, second);
             },
             [&] {
                 ASSERT_EQ(ledger->experiment().target, 7);
                 EXPECT_EQ(witness, 1);
             }});
}

TEST(Orderings, HistoryComesWithEveryThreadsEntries) {
    const auto ledger = std::make_unique<Ledger>();
    int witness = 0;
    in_turn({[&] { witness = 1, ledger->raise(100, second); }, [&] { ledger->raise(200, 2 * second); },
             [&] {
                 ASSERT_EQ(ledger->global_at(second, 3 * second), 100);
                 EXPECT_EQ(witness, 1);
             }});
}

TEST(Orderings, StampOfAnEndComesWithTheBegin) {
    const auto point = std::make_unique<ProgressPoint>();
    int witness = 0;
    in_turn({[&] { witness = 1, point->begin_request(1), point->end_request(2); }, [&] { point->stamp(second, 0); },
             [&] {
                 ASSERT_EQ(point->stamps_made(), 1);
                 EXPECT_EQ(witness, 1);
                 EXPECT_EQ(point->stamp_at(0).begins, 1);
             }});
}

TEST(Orderings, ProgressPointComesWithItsName) {
    const auto table = std::make_unique<ProgressTable>();
    in_turn({[&] { table->find_or_add("the end of a round"); },
             [&] {
                 ASSERT_TRUE(table->points[0].named);
                 EXPECT_STREQ(table->points[0].name.data(), "the end of a round");
             }});
}

TEST(Orderings, SharesComeWhole) {
    const auto table = std::make_unique<ShareTable>();
    const std::array<ShareTable::Entry, 1> entries = {{{any_role, {10, 20}, {Share::whole}}}};
    int witness = 0;
    in_turn({[&] { witness = 1, table->publish(7, entries); },
             [&] {
                 ASSERT_TRUE(table->find(7, any_role, {10, 20}));
                 EXPECT_EQ(witness, 1);
             }});
}

TEST(Orderings, ScopeMapComesWhole) {
    const auto map = std::make_unique<ScopeMap>();
    const std::array<ScopeRange, 1> ranges = {{{1, 0x1000, 0x10, 1}}};
    const std::array<ScopeLink, 1> links = {{{7, 0, true, false}}};
    Targets found;
    bool is_placed = false;
    in_turn({[&] { map->publish(ranges, links, 0); }, [&] { map->add_targets_at(1, 0x1008, found, is_placed); }});
    EXPECT_TRUE(found.has(7));
}

}  // namespace
}  // namespace fulcrum::wire
