// The whole method against exact truths. Every run is seeded, so no result varies.
#include <gtest/gtest.h>

#include "simulator/profile.h"

namespace fulcrum::simulator {
namespace {

using estimate::Verdict;

constexpr Nanos us = microsecond;
constexpr Nanos ms = millisecond;

// One thread runs target 1 for 10 units, and the others target 2 for 7.
Program lockstep(size_t threads, Nanos unit, Operation meet = barrier()) {
    return Program{{{work(10 * unit, 1), meet, visit()}}}.add(threads - 1, {work(7 * unit, 2), meet});
}

// Each client overlaps a little work with its request.
Program requests(size_t clients, Nanos unit) {
    Program program = {{}, std::vector<unsigned>(2 * clients)};
    for (size_t i = 0; i < 2 * clients; i += 2) {
        program.add(1, {work(3 * unit, 2), post(i), work(2 * unit, 2), wait(i + 1), visit()});
        program.add(1, {wait(i), work(6 * unit, 1), post(i + 1)});
    }
    return program;
}

// Target 1 consumes in 5 units what target 2 produces in 3.5.
Program pipeline(size_t pairs, Nanos unit) {
    return Program{{}, {static_cast<unsigned>(4 * pairs), 0}}
        .add(pairs, {wait(0), work(7 * unit / 2, 2), post(1)})
        .add(pairs, {wait(1), work(5 * unit, 1), post(0), visit()});
}

// Target 1 holds a lock that is nearly always taken.
Program critical_section(size_t threads, Nanos unit) {
    return Program{{}, {1}}.add(threads,
                                {work(5 * unit * (threads - 1) / 2, 2), wait(0), work(4 * unit, 1), post(0), visit()});
}

Program independent(size_t threads, Nanos unit) {
    Program program;
    // Not all alike, or they would stay in step for ever.
    for (size_t i = 0; i < threads; ++i) {
        const Nanos own = unit + unit * i / threads;
        program.add(1, {work(6 * own, 1), work(4 * own, 2), visit()});
    }
    return program;
}

// Target 1 is a sleep.
Program beside_a_sleep(size_t threads, Nanos unit) {
    return Program{{{sleep(10 * unit, 1), barrier(), visit()}}}.add(threads - 1, {work(4 * unit, 2), barrier()});
}

struct Shape {
    const char* name;
    Program program;
    unsigned processors = 2;
    double worst = 1;
    Nanos length = 3 * second;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.name; }

class Shapes : public ::testing::TestWithParam<Shape> {};

TEST_P(Shapes, GainsAreThoseOfRealChanges) {
    const Shape& shape = GetParam();
    const Hardware hardware = {.processors = shape.processors};
    for (const uint32_t target : {1, 2}) {
        const double truth = true_gain(shape.program, hardware, target, 50, shape.length / 2);
        const estimate::CurvePoint point = profile(shape.program, hardware, {{target}, 50, shape.length}).point(target);
        EXPECT_NEAR(point.gain, truth, shape.worst) << "target " << target;
        EXPECT_LT(point.low, truth) << "target " << target;
        EXPECT_GT(point.high, truth) << "target " << target;
    }
}

INSTANTIATE_TEST_SUITE_P(
    Simulated, Shapes,
    ::testing::Values(
        Shape{"Barrier", lockstep(2, ms)}, Shape{"BarrierWithinATick", lockstep(2, 15 * us), 2, 1, second},
        Shape{"BarrierOnOneProcessor", lockstep(2, 100 * us), 1},
        Shape{"BarrierOn128", lockstep(128, 300 * us), 128, 1, second},
        Shape{"Spinning", lockstep(2, 3 * ms, spin_barrier()), 2, 3, 10 * second},
        Shape{"SpinningWithinATick", lockstep(2, 20 * us, spin_barrier()), 2, 3, 10 * second},
        Shape{"Requests", requests(1, ms)}, Shape{"RequestsOfMicroseconds", requests(1, 4 * us), 2, 1, second},
        Shape{"RequestsOn128", requests(64, 300 * us), 128, 1, second}, Shape{"Pipeline", pipeline(1, 200 * us)},
        Shape{"PipelineOn128", pipeline(64, 300 * us), 128, 1, second}, Shape{"Lock", critical_section(2, 100 * us)},
        Shape{"LockOn128", critical_section(128, 10 * us), 128, 1, second},
        Shape{"Crowded", independent(8, ms), 2, 3, 10 * second},
        Shape{"CrowdedOn128", independent(256, ms), 128, 3, 8 * second}, Shape{"Sleep", beside_a_sleep(2, 300 * us)},
        Shape{"SleepOn128", beside_a_sleep(128, 300 * us), 128, 1, second}),
    [](const auto& test) { return test.param.name; });

TEST(Simulated, CurveGoesFlatWhereOtherCodeSetsThePace) {
    for (const unsigned percent : {10, 25, 75, 100})
        EXPECT_NEAR(profile(lockstep(2, 200 * us), {}, {{1}, percent}).point(1).gain, std::min(percent, 30U), 1)
            << percent;
}

TEST(Simulated, WaitInAPageFaultIsPaused) {
    const Program program = {{{read_disk(5 * ms), barrier(), visit()}, {work(3 * ms, 1), barrier()}}};
    EXPECT_NEAR(profile(program, {}).point(1).gain, 0, 1);
}

TEST(Simulated, CostIsMeasuredAndTakenOff) {
    const Hardware hardware = {.hand_over_cost = 4 * us};
    const Program program = requests(1, 4 * us);
    const Outcome outcome = profile(program, hardware, {.length = 3 * second});
    // Two of a round's four hand-overs are on its critical path, which is 46 µs long.
    EXPECT_NEAR(outcome.experiments.cost(rounds).mean, 8.0 / 46, 0.001);
    EXPECT_NEAR(outcome.point(1).gain, true_gain(program, hardware, 1), 1.5);
}

TEST(Simulated, ProgramThatFollowsAClockIsPromisedNothing) {
    const Outcome outcome = profile({{{sleep_until_due(2300 * us), work(ms, 1), visit()}}}, {});
    EXPECT_EQ(outcome.curve(1).verdict, Verdict::paced);
    EXPECT_EQ(outcome.point(1).gain, 0);
    EXPECT_TRUE(outcome.experiments.pacing(rounds.point).is_fixed());
    EXPECT_EQ(outcome.planners_best, 0);
}

TEST(Simulated, LoopOfWorkAndSleepIsNeverCalledPaced) {
    for (uint32_t seed = 1; seed <= 500; ++seed) {
        const Outcome outcome = profile({{{sleep(3 * ms), work(3 * ms, 1), visit()}}}, {.jitter = 0.6, .seed = seed});
        EXPECT_NE(outcome.curve(1).verdict, Verdict::paced) << seed;
    }
}

TEST(Simulated, UnguidedRunFindsWhatSetsThePace) {
    const Program program = {{{work(3 * ms, 1), work(2 * ms, 3), barrier(), visit()}, {work(3500 * us, 2), barrier()}}};
    const Outcome outcome = profile(program, {.jitter = 0.02}, {{}, 50, 10 * second});
    EXPECT_EQ(outcome.planners_best, 1);
    EXPECT_EQ(outcome.curve(1).verdict, Verdict::gain);
    EXPECT_EQ(outcome.curve(2).verdict, Verdict::no_gain) << "it is the hottest";
    EXPECT_NEAR(outcome.point(3).gain, 20, 2);
    EXPECT_NEAR(outcome.curve(1).flattens_at.value(), 50, 10);
}

struct Arrivals {
    const char* name;
    Operation gap;
};

std::ostream& operator<<(std::ostream& out, const Arrivals& arrivals) { return out << arrivals.name; }

class Queue : public ::testing::TestWithParam<Arrivals> {};

// One server takes a millisecond for each request. It keeps up, so nothing can raise its throughput.
TEST_P(Queue, LatencyGainIsThatOfARealChange) {
    const Program program = {
        {{at_random(GetParam().gap), begin_request(), post(0)}, {wait(0), work(ms, 1), end_request()}}, {0}};
    const double truth = true_latency_gain(program, {}, 1, 300 * second);
    constexpr int runs = 40;
    double mean = 0;
    int held = 0;
    int promised_throughput = 0;
    for (uint32_t seed = 1; seed <= runs; ++seed) {
        const Outcome outcome = profile(program, {.seed = seed}, {.length = 15 * second});
        const estimate::CurvePoint point = outcome.latency_point(1);
        mean += point.gain / runs;
        held += point.low <= truth && truth <= point.high ? 1 : 0;
        promised_throughput += outcome.curve(1).verdict == Verdict::gain ? 1 : 0;
    }
    EXPECT_NEAR(mean, truth, 1.5);
    EXPECT_GE(held, runs - 4);
    EXPECT_LE(promised_throughput, 4);
}

INSTANTIATE_TEST_SUITE_P(Simulated, Queue,
                         ::testing::Values(Arrivals{"SleepsAtLowLoad", sleep(3300 * us)},
                                           Arrivals{"SleepsAtHighLoad", sleep(1400 * us)},
                                           Arrivals{"ByTheClockAtLeastLoad", sleep_until_due(10 * ms)},
                                           Arrivals{"ByTheClockAtLowLoad", sleep_until_due(3300 * us)},
                                           Arrivals{"ByTheClockAtHighLoad", sleep_until_due(1400 * us)}),
                         [](const auto& test) { return test.param.name; });

struct Noisy {
    const char* name;
    Program program;
    uint32_t target;
};

std::ostream& operator<<(std::ostream& out, const Noisy& noisy) { return out << noisy.name; }

class Intervals : public ::testing::TestWithParam<Noisy> {};

TEST_P(Intervals, HoldTheTruthNineteenTimesInTwenty) {
    const auto& [name, program, target] = GetParam();
    const double truth = true_gain(program, {.jitter = 0.25}, target, 50, 2000 * second);
    int held = 0;
    for (uint32_t seed = 1; seed <= 1000; ++seed) {
        const estimate::CurvePoint point = profile(program, {.jitter = 0.25, .seed = seed}, {{target}}).point(target);
        held += point.low <= truth && truth <= point.high ? 1 : 0;
        ASSERT_LT(point.low, point.gain);
        ASSERT_GT(point.high, point.gain);
    }
    std::cout << "A gain of " << truth << " was inside " << held << " of 1000 intervals.\n";
    EXPECT_GE(held, 930);
    EXPECT_LE(held, 990);
}

INSTANTIATE_TEST_SUITE_P(
    Simulated, Intervals,
    ::testing::Values(Noisy{"NoGain", {{{work(5 * ms), visit()}, {work(4 * ms, 1), post(0)}}, {0}}, 1},
                      Noisy{"SmallGain", lockstep(2, ms / 2), 2}, Noisy{"LargeGain", lockstep(2, ms / 2), 1},
                      Noisy{"PartOfASegment", independent(1, ms / 2), 1}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace fulcrum::simulator
