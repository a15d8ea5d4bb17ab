// The parts of the causal method, each on made-up input. tests/simulator runs them together.
#include <gtest/gtest.h>

#include <memory>
#include <random>

#include "base/source_paths.h"
#include "collect/causal/class_shares.h"
#include "collect/causal/schedule.h"
#include "estimate/error_model.h"
#include "wire/causal/account.h"

namespace fulcrum {
namespace {

using wire::Forecast;
using wire::Route;

constexpr double rounding = 256;

TEST(Forecast, KeepsItsLineAtAnyTimeAndDelay) {
    std::mt19937_64 random(1);
    for (int i = 0; i < 10'000; ++i) {
        const Nanos now = random() >> 14;
        const Nanos delay = random() >> 20;
        const Nanos length = random() % (2 * second);
        const unsigned percent = 1 + random() % 100;
        const Forecast forecast(now, delay, percent, length, i % 2 == 0);
        const Nanos later = random() % (3 * second);
        const Nanos grown = std::min(later, length) * percent / 100;
        ASSERT_NEAR(forecast.delay_at(now + later, delay + random() % second), delay + grown, rounding);
        ASSERT_EQ(forecast.is_of_call(), i % 2 == 0);
    }
}

TEST(Ledger, GlobalDelayIsTheHighestOfWhatIsSettledAndForecast) {
    const auto ledger = std::make_unique<wire::Ledger>();
    constexpr Nanos start = 50 * second;
    ledger->select({1, 50}, start);
    const Forecast code(start, 0, 50, 4 * millisecond, false);
    ASSERT_TRUE(ledger->post(code, start));
    ASSERT_TRUE(ledger->post(Forecast(start, 0, 25, 8 * millisecond, true), start));
    EXPECT_NEAR(ledger->global(start + 2 * millisecond), millisecond, rounding) << "two at once count once";
    EXPECT_NEAR(ledger->handed_over(start + 2 * millisecond), 500 * microsecond, rounding);
    EXPECT_NEAR(ledger->global(start + second), 2 * millisecond, rounding) << "neither was renewed";
    ledger->withdraw(code);
    EXPECT_NEAR(ledger->global(start + 2 * millisecond), 500 * microsecond, rounding);

    ledger->raise(3 * millisecond, start + 6 * millisecond);
    ledger->raise(millisecond, start + 7 * millisecond);
    EXPECT_EQ(ledger->global(start + 7 * millisecond), 3 * millisecond);
    EXPECT_EQ(ledger->global_at(start + 2 * millisecond, start + 7 * millisecond), millisecond);
}

TEST(Ledger, PausesEndWithoutTheCollector) {
    const auto ledger = std::make_unique<wire::Ledger>();
    constexpr Nanos start = 50 * second;
    ledger->select({0, 20, wire::Check::pause_running}, start);
    ledger->renew(start + second / 2);
    EXPECT_NEAR(ledger->global(start + second), 200 * millisecond, 2 * rounding);
    EXPECT_TRUE(ledger->in_force(start + second));
    EXPECT_FALSE(ledger->in_force(start + 2 * second));
    EXPECT_EQ(ledger->global(start + 2 * second), ledger->global(start + 3 * second));
}

struct MadeUpClocks final : wire::AccountHost {
    Nanos now() override { return time; }
    unsigned processor() override { return 0; }
    Nanos processor_time() override { return ++readings, used; }
    Usage usage() override { return totals; }
    void report(const wire::Sighting& /*sighting*/, const wire::Targets& /*targets*/) override {}

    Nanos pass(Nanos running, Nanos off = 0) { return used += running, time += running + off, running + off; }

    Nanos time = second;
    Nanos used = 0;
    Usage totals;
    int readings = 0;
};

TEST(Stopwatch, LearnsWhichCallsOfASiteBlockFromFewReadings) {
    MadeUpClocks clocks;
    wire::Stopwatch watch;
    watch.reset(clocks);
    constexpr int rounds = 20'000;
    Nanos waited = 0;
    for (int i = 0; i < rounds; ++i) {
        // One poll blocks and the next does not. A write takes longer than either, and never blocks.
        for (const auto& [site, work, wait] : {std::array{1, 2, 50}, {1, 1, 0}, {2, 30, 0}}) {
            watch.before_call(clocks, site, clocks.time);
            clocks.totals.blocks += wait != 0 ? 1 : 0;
            const wire::Piece piece =
                watch.call(clocks, site, clocks.pass(work * microsecond, wait * microsecond), false, false);
            ASSERT_TRUE(i < rounds / 10 || std::abs(static_cast<double>(piece.waited) - 1000.0 * wait) <= 1000) << i;
            waited += piece.waited;
            watch.code(clocks, clocks.pass(500), false, false);
        }
    }
    EXPECT_NEAR(waited, 50 * microsecond * rounds, rounds * microsecond);
    EXPECT_LT(clocks.readings, rounds / 10);
}

TEST(Stopwatch, CallThatLostItsProcessorHasNotBlocked) {
    MadeUpClocks clocks;
    wire::Stopwatch watch;
    watch.reset(clocks);
    EXPECT_EQ(watch.call(clocks, 1, clocks.pass(microsecond, millisecond), false, false).displaced, millisecond);
    EXPECT_FALSE(watch.call(clocks, 1, clocks.pass(microsecond, millisecond), true, false).has_blocked);
    ++clocks.totals.blocks;
    EXPECT_TRUE(watch.call(clocks, 1, clocks.pass(microsecond, millisecond), true, false).has_blocked);
}

TEST(Stopwatch, TellsWhyCodeWasOffItsProcessor) {
    MadeUpClocks clocks;
    wire::Stopwatch watch;
    watch.reset(clocks);
    const auto piece = [&](bool is_shared) {
        return watch.code(clocks, clocks.pass(millisecond, 3 * millisecond), is_shared, false);
    };
    const wire::Piece for_another_program = piece(false);
    EXPECT_EQ(for_another_program.ran, 4 * millisecond);
    EXPECT_EQ(for_another_program.displaced, 3 * millisecond);
    const wire::Piece for_another_thread = piece(true);
    EXPECT_EQ(for_another_thread.ran, millisecond);
    EXPECT_EQ(for_another_thread.waited, 0);
    ++clocks.totals.blocks;
    const wire::Piece blocked = piece(false);
    EXPECT_EQ(blocked.waited, 3 * millisecond);
    EXPECT_FALSE(blocked.waited_for_disk);
    ++clocks.totals.blocks, ++clocks.totals.disk_reads;
    EXPECT_TRUE(piece(false).waited_for_disk);
}

TEST(Account, TimeThatAnotherProgramTakesIsSharedLikeTheTurnBeforeIt) {
    constexpr uint32_t target = 7;
    const auto ledger = std::make_unique<wire::Ledger>();
    const auto shares = std::make_unique<wire::ShareTable>();
    shares->publish(target, std::array{wire::ShareTable::Entry{wire::any_role, {100, 200}, {wire::Share::whole}}});
    MadeUpClocks clocks;
    ledger->select({target, 50}, clocks.time);
    wire::Account account;
    account.open(clocks, *ledger, *shares, 1, 1, millisecond);
    account.begin_segment(100, wire::Doing::code);
    clocks.pass(3 * millisecond);
    account.end_segment(200);
    account.enter_credit();
    EXPECT_EQ(account.delay(), 1500 * microsecond);
    account.begin_segment(200, wire::Doing::code);
    clocks.pass(millisecond, 8 * millisecond);
    account.end_segment(100);
    account.enter_credit();
    EXPECT_EQ(account.delay(), (3 + 6) * millisecond / 2);
}

TEST(Account, WaitIsForgivenOnlyForAsLongAsItsProcessorWasIdle) {
    const auto ledger = std::make_unique<wire::Ledger>();
    const auto shares = std::make_unique<wire::ShareTable>();
    MadeUpClocks clocks;
    ledger->select({7, 50}, clocks.time);
    wire::Account account;
    account.open(clocks, *ledger, *shares, 1, 1, millisecond);
    account.begin_segment(100, wire::Doing::call);
    // Another thread has the processor for all but the last millisecond, while a third earns five elsewhere.
    ledger->processor(0).seen_at = clocks.time + 9 * millisecond;
    clocks.pass(0, 10 * millisecond);
    ++clocks.totals.blocks;
    ledger->raise(5 * millisecond, clocks.time);
    account.end_segment(101);
    account.enter_credit();
    EXPECT_EQ(account.pause(), 4 * millisecond);
}

class Sightings : public ::testing::Test {
protected:
    static constexpr uint32_t target = 7;
    static constexpr Route route = {100, 200};

    // `hits` in each four.
    void see(uint64_t role, int count, int hits, Route where = route) {
        for (int i = 0; i < count; ++i)
            shares_.add(++time_, {role, where, millisecond, 20 * microsecond},
                        std::span(&target, i % 4 < hits ? 1 : 0));
    }
    double share(uint64_t role, Route where = route) {
        error_ = shares_.publish(target, *table_);
        return static_cast<double>(table_->find(target, role, where).value().part) / wire::Share::whole;
    }

    collect::ClassShares shares_;
    std::unique_ptr<wire::ShareTable> table_ = std::make_unique<wire::ShareTable>();
    Nanos time_ = 0;
    double error_ = 0;
};

TEST_F(Sightings, ThreadsThatDoTheSameShareThem) {
    see(1, 401, 2);
    see(2, 4, 1);
    EXPECT_NEAR(share(2), 0.5, 0.01);
    EXPECT_NEAR(share(3), 0.5, 0.01) << "a thread that has not been seen";
    EXPECT_NEAR(error_, 0.05, 0.002);
    EXPECT_FALSE(table_->find(target + 1, 1, route));
    EXPECT_FALSE(table_->find(target, 1, {100, 300}));
}

TEST_F(Sightings, ThreadsThatDifferKeepTheirOwn) {
    see(1, 41, 4);
    see(2, 40, 0);
    EXPECT_EQ(share(1), 1);
    EXPECT_EQ(share(2), 0);
    EXPECT_FALSE(table_->find(target, 3, route));
}

TEST_F(Sightings, StartOfASegmentStandsForAllThatFollowIt) {
    see(1, 101, 4);
    see(1, 300, 0, {route.start, 300});
    EXPECT_EQ(share(1, {route.start, Route::anywhere}), 0.25);
    EXPECT_EQ(table_->find(target, 1, {route.start, Route::anywhere})->length, 20 * microsecond);
}

TEST_F(Sightings, ThoseFromBeforeTheCodeWasKnownOrChangedAreLeftOut) {
    see(1, 10, 0);
    see(1, 10, 4);
    EXPECT_EQ(share(1), 1);
    see(1, 1000, 4);
    see(1, 96, 1);
    EXPECT_EQ(share(1), 0.25);
}

TEST_F(Sightings, OldOnesMakeWayInALongRun) {
    for (uint64_t site = 0; site < 3 * wire::ShareTable::capacity; ++site) see(1, 4, 1, {1000 + site, 200});
    see(1, 100, 3);
    EXPECT_EQ(share(1), 0.75);
    EXPECT_FALSE(table_->find(target, 1, {1001, 200}));
}

// Requests come at random, once a millisecond, and take `service`. `stretch` is real time over virtual time.
std::pair<std::vector<wire::Stamp>, double> queue_of(size_t servers, double service, double stretch) {
    std::mt19937 random(3);
    std::exponential_distribution<double> gaps(1.0 / millisecond);
    std::vector<std::pair<double, bool>> events;
    std::vector<double> ends;
    double in_flight = 0;
    for (double came = 0; ends.size() < 4000;) {
        came += gaps(random) / stretch;
        ends.push_back(std::max(came, ends.size() >= servers ? ends[ends.size() - servers] : 0) + service);
        events.insert(events.end(), {{came, false}, {ends.back(), true}});
        in_flight += ends.back() - came;
    }
    std::ranges::sort(events);
    std::vector<wire::Stamp> stamps = {{}};
    for (const auto& [time, is_end] : events)
        stamps.push_back({stamps.back().visits + (is_end ? 1 : 0), static_cast<Nanos>(time * stretch),
                          static_cast<Nanos>(time * (stretch - 1)), stamps.back().begins + (is_end ? 0 : 1)});
    return {stamps, in_flight};
}

TEST(Schedule, ReplayGivesTheLatencyAtTheRealRate) {
    for (const size_t servers : {1, 2, 4}) {
        const double service = 0.5 * millisecond * static_cast<double>(servers);
        const auto [stamps, in_flight] = queue_of(servers, service, 1.7);
        const double truth = queue_of(servers, service, 1).second;
        ASSERT_GT(in_flight, 1.3 * truth);
        recording::PointMarks measured = {.in_flight = static_cast<Nanos>(in_flight)};
        collect::replay_on_schedule(stamps, measured);
        EXPECT_NEAR(static_cast<double>(measured.in_flight_on_schedule) / truth, 1, 0.01) << servers;
    }
}

TEST(Schedule, RequestsThatNeverQueueAreLeftAsTheyAre) {
    const auto [stamps, in_flight] = queue_of(1000, 3.0 * millisecond, 1.7);
    recording::PointMarks measured = {.in_flight = static_cast<Nanos>(in_flight)};
    collect::replay_on_schedule(stamps, measured);
    EXPECT_NEAR(
        measured.in_flight_on_schedule != 0 ? static_cast<double>(measured.in_flight_on_schedule) / in_flight : 1, 1,
        0.05);
}

TEST(Schedule, ReplayEndsWhateverTheStampsSay) {
    std::mt19937_64 random(5);
    for (int round = 0; round < 100; ++round) {
        std::vector<wire::Stamp> stamps(1 + random() % 30);
        for (wire::Stamp& stamp : stamps) stamp = {random() % 50, random() % second, random() % second, random() % 50};
        recording::PointMarks measured = {.in_flight = second, .latencies = {{100, 3}, {200, 4}}};
        collect::replay_on_schedule(stamps, measured);
        uint32_t kept = 0;
        for (const recording::Bucket& bucket : measured.latencies_on_schedule) kept += bucket.count;
        ASSERT_EQ(kept, measured.latencies_on_schedule.empty() ? 0 : 7);
    }
}

TEST(ErrorModel, EstimateLiesInsideAnIntervalThatThePausesBound) {
    std::mt19937 random(4);
    std::uniform_real_distribution<double> unit;
    for (int i = 0; i < 10'000; ++i) {
        const estimate::CurvePoint point = estimate::with_all_errors({.gain = 1.8 * unit(random) - 0.9,
                                                                      .noise = unit(random),
                                                                      .paused = 0.9 * unit(random),
                                                                      .credit_error = unit(random) / 4});
        ASSERT_LT(point.low, point.gain);
        ASSERT_GT(point.high, point.gain);
    }
    const estimate::CurvePoint rare = estimate::with_all_errors({.gain = -0.1, .noise = 0.6, .paused = 0.005});
    EXPECT_GT(rare.low, -2);
    EXPECT_LT(rare.high, 2);
    EXPECT_NEAR(estimate::with_all_errors({.pairs = 5, .gain = -0.6, .noise = 0.03, .paused = 0.1}).gain, -60, 1)
        << "contention";
}

TEST(ErrorModel, CostIsTakenOffAsFarAsItIsKnownAndWidensTheRest) {
    const auto with = [](estimate::Cost cost) {
        return estimate::with_all_errors({.gain = 0.2, .noise = 0.01, .paused = 0.3, .cost = cost});
    };
    EXPECT_DOUBLE_EQ(with({}).gain, 20);
    EXPECT_NEAR(with({0.25, 0.001, 9}).gain, 25, 0.01);
    EXPECT_LT(with({0.25, 2, 2}).gain, 20.5);
    EXPECT_GT(with({0.01, 2, 2}).margin(), with({0.01, 0.001, 9}).margin() + 0.3);
    EXPECT_DOUBLE_EQ(
        estimate::with_all_errors({.speedup = 0.9, .gain = 0.88, .noise = 0.1, .paused = 0.9, .cost = {0.8, 0.1, 1}})
            .gain,
        90);
}

TEST(Libraries, AreToldApartByNameAndPlace) {
    for (const char* path : {"/opt/gcc/lib64/libstdc++.so.6", "/x/libgomp-a34b3233.so.1", "/x/libc.so.6",
                             "/x/libpython3.12.so.1.0", "/x/libiomp5.so"})
        EXPECT_TRUE(is_runtime_library(path)) << path;
    for (const char* path : {"/x/libcore.so", "/x/libmesh.so", "/x/libm3.so", "/x/libopenfoam.so", "/x/libompx.so"})
        EXPECT_FALSE(is_runtime_library(path)) << path;
    EXPECT_EQ(owner_of_library("/home/a/venv/lib/python3.12/site-packages/numpy/_core/_umath.so"), Owner::package);
    EXPECT_EQ(owner_of_library("/home/a/project/build/lib/libengine.so"), Owner::user);
    EXPECT_EQ(owner_of_library("/home/a/project/build/lib/libstdc++.so.6"), Owner::language);
}

}  // namespace
}  // namespace fulcrum
