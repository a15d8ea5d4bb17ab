// From the phases of a causal run to its ranking and its sentences.
#include <cmath>

#include "made_up/builder.h"
#include "present/sections/causal.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

using wire::Check;

// A baseline has 100 visits, one every millisecond.
class Experimented {
public:
    explicit Experimented(bool has_requests = false) : has_requests_(has_requests) {
        run_.writer().write(recording::ProgressPoint{{}, point, "round", recording::PointKind::throughput, 10'000});
        run_.sample(run_.thread("first"), {"main"}, 0, 100 * ms);
    }

    // Each speeds the function up by 50%, and makes a visit take `ratio` times its virtual time.
    void experiments(const std::string& function, int pairs, double ratio, bool waits = false) {
        const Id target = run_.frame(function);
        run_.writer().write(recording::Target{{}, target, true, {target, 1, 10 * target}});
        run_.writer().write(recording::TargetTime{{}, target, waits ? 0 : 50 * ms, waits ? 50 * ms : 0});
        for (int i = 0; i < pairs; ++i) {
            phase({.present = {{target, 80 * ms, 80}}}, 1, 0);
            phase({.target = target, .percent = 50, .present = {{target, 80 * ms, 80}}}, ratio, 0.4);
        }
    }

    // Each pauses for a fifth of the time, and `response` of that shows in the real pace.
    void checks(Check check, double response, uint32_t displaced = 0, int pairs = 8) {
        for (int i = 0; i < pairs; ++i) {
            phase({}, 1, 0);
            phase({.percent = 20, .check = check, .displaced = displaced}, 0.8 * std::pow(0.8, -response), 0.2);
        }
    }

    void idle_baselines(int count) {
        for (int i = 0; i < count; ++i) phase({}, 1, 0);
    }

    // The function takes the same processor time as ever, and a visit twice as long.
    void baselines_beside_other_load(const std::string& function, int count) {
        for (int i = 0; i < count; ++i) phase({.present = {{run_.frame(function), 80 * ms, 80}}}, 2, 0);
    }

    void never_waits() { hardly_waits_ = true; }

    Path finish() { return run_.finish(time_); }

private:
    static constexpr Id point = recording::whole_run_id + 1;

    void phase(recording::Phase made, double ratio, double paused) {
        group_ += made.is_baseline() ? 1 : 0;
        made.group = group_;
        made.length = static_cast<Nanos>(ratio * 100 * ms);
        made.credit_error = 1;
        made.hardly_waited = hardly_waits_;
        const auto real = static_cast<Nanos>(static_cast<double>(made.length) / (1 - paused));
        const recording::Mark start = {visits_, time_, delay_};
        made.points = {{point, {start, {visits_ += 100, time_ += real, delay_ += real - made.length}}}};
        if (has_requests_) made.points[0].requests = 100, made.points[0].in_flight = made.length / 2;
        run_.writer().write(made);
    }

    bool has_requests_;
    bool hardly_waits_ = false;
    Builder run_{"causal"};
    uint32_t group_ = 0;
    uint64_t visits_ = 0;
    Nanos time_ = 0;
    Nanos delay_ = 0;
};

TEST(Ranking, HasEachGainWithItsVerdict) {
    Experimented run;
    run.experiments("hot", 6, 1);
    run.experiments("slow", 6, 0.7);
    run.experiments("crowds", 6, 1.25);
    const Path recording = run.finish();
    const Report found = report({recording});
    EXPECT_DOUBLE_EQ(found.point("round").interval, 0.001);
    EXPECT_EQ(found.gains.at(0).function, "slow");
    for (const auto& [name, verdict] : {std::pair("hot", "no_gain"), {"slow", "gain"}, {"crowds", "contention"}}) {
        EXPECT_EQ(found.gain(name).verdict, verdict) << name;
        EXPECT_EQ(found.gain(name).experiments, 6);
    }
    EXPECT_TRUE(mentions(printed({"report", recording}), "contention"));
}

TEST(Ranking, GainIsTheShareOfAVisitThatIsSaved) {
    Experimented run;
    run.experiments("slow", 6, 0.7);
    const Path recording = run.finish();
    const Gain found = report({recording}).gain("slow");
    EXPECT_NEAR(found.gain, 30, 0.01);
    // With no noise, what is left is 4% of the pauses and 6% of the gain for a cost that is not known.
    EXPECT_NEAR(found.high - found.gain, std::hypot(0.04 * 40, 0.06 * 30), 0.01);
    EXPECT_NEAR(found.gain - found.low, found.high - found.gain, 0.02);
    EXPECT_TRUE(mentions(printed({"report", recording}), "if slow took 50% less time, each \"round\" would take 30%"));
}

TEST(Ranking, GainCountsForTheShareOfTheRunInWhichTheCodeRuns) {
    Experimented run;
    run.idle_baselines(1);
    run.experiments("early", 6, 0.7);
    run.idle_baselines(10);
    const Gain found = report({run.finish()}).gain("early");
    // Its baselines stand for 11 phases, and the others for 12.
    EXPECT_NEAR(found.share_of_run, 100.0 * 11 / 23, 0.01);
    EXPECT_NEAR(found.gain, 30.0 * 11 / 23, 0.01);
}

TEST(Ranking, OtherLoadDoesNotPassForAStretchWithoutTheCode) {
    Experimented run;
    run.experiments("steady", 6, 0.7);
    run.baselines_beside_other_load("steady", 10);
    EXPECT_EQ(report({run.finish()}).gain("steady").share_of_run, 100);
}

TEST(Ranking, PacedProgramIsPromisedNothingAndToldWhy) {
    for (const auto& [response, cause] : {std::pair(0.0, "is paced from outside"), {1.0, "is paced by sleeps"}}) {
        Experimented run;
        run.experiments("busy", 6, 0.6);
        run.checks(Check::pause_running, 0);
        run.checks(Check::pause_everything, response);
        const TraceReport found = trace_report({run.finish()});
        EXPECT_EQ(found.text("causal/0/verdict"), "paced");
        EXPECT_EQ(found["causal/0/curve/0/gain"], 0);
        EXPECT_EQ(found.text("progress_points/0/paced"), "true");
        EXPECT_TRUE(mentions(found.warnings(), cause));
        EXPECT_TRUE(mentions(found.warnings(), "Measure latency instead"));
    }
}

TEST(Ranking, PacedRequestsAreRankedByTheirLatency) {
    Experimented run(true);
    run.experiments("busy", 6, 0.6);
    run.checks(Check::pause_running, 0);
    run.checks(Check::pause_everything, 0);
    const Report found = report({run.finish()});
    EXPECT_EQ(found.gains.at(0).kind, "latency");
    EXPECT_EQ(found.gains.at(0).verdict, "gain");
    EXPECT_TRUE(mentions(found.warnings, "Go by its latency"));
}

TEST(Ranking, NoGainIsPromisedWhileTheChecksPointToAClock) {
    Experimented run;
    run.experiments("busy", 6, 0.6);
    run.checks(Check::pause_everything, 0, 0, 2);
    const Gain found = report({run.finish()}).gain("busy");
    EXPECT_EQ(found.verdict, "not_enough_data");
    EXPECT_EQ(found.low, 0);
}

TEST(Ranking, BesideOtherLoadAGainNeedsChecksThatShowIt) {
    for (const auto& [running, everything, verdict] :
         {std::tuple(0.0, 0.0, "paced"), {0.0, 0.6, "not_enough_data"}, {0.5, 1.0, "gain"}, {1.0, 1.0, "gain"}}) {
        Experimented run;
        run.experiments("busy", 6, 0.6);
        run.checks(Check::pause_running, running, 900);
        run.checks(Check::pause_everything, everything, 900);
        EXPECT_EQ(report({run.finish()}).gain("busy").verdict, verdict) << running << " " << everything;
    }
}

TEST(Ranking, OtherLoadDoesNotPassForAPaceWhereNothingWaits) {
    Experimented run;
    run.never_waits();
    run.experiments("busy", 6, 0.6);
    run.checks(Check::pause_running, 0, 900);
    EXPECT_EQ(report({run.finish()}).gain("busy").verdict, "gain");
}

TEST(Ranking, SleepIsJudgedOnlyByTheChecksThatLengthenWaits) {
    for (const auto& [response, pairs, verdict, gains] :
         {std::tuple(1.0, 8, "gain", true), {0.0, 8, "paced", false}, {0.0, 0, "not_enough_data", true}}) {
        Experimented run;
        run.experiments("nap", 6, 0.6, true);
        run.checks(Check::pause_running, 0);
        run.checks(Check::pause_everything, response, 0, pairs);
        const Gain found = report({run.finish()}).gain("nap");
        EXPECT_EQ(found.verdict, verdict);
        EXPECT_EQ(found.gain > 0, gains) << verdict;
    }
}

TEST(Ranking, TimeThatNoPauseReachesIsNamed) {
    Experimented run;
    run.experiments("busy", 6, 0.8);
    run.checks(Check::pause_running, 0.6);
    run.checks(Check::pause_everything, 0.6);
    const TraceReport found = trace_report({run.finish()});
    EXPECT_EQ(found.text("progress_points/0/paced"), "false");
    EXPECT_TRUE(mentions(found.warnings(), "About 40% of the time"));
}

TEST(Ranking, UnevenIntervalKeepsAnEndThatIsNearZero) {
    analysis::Opportunity found;
    found.progress_point = "batch";
    found.curve.points = {{.speedup = 50, .gain = 4.1, .low = -0.4, .high = 5}};
    found.time_to_settle = 1'000'000'000;
    const std::string sentence = present::prediction(found, "it");
    EXPECT_NE(sentence.find("might take 4.1% less (a gain of -0.4 to 5.0)"), std::string::npos) << sentence;
    found.curve.points[0].low = -0.04;
    EXPECT_TRUE(mentions(present::prediction(found, "it"), "(a gain of 0.0 to 5.0)"));
}

}  // namespace
}  // namespace fulcrum::testing
