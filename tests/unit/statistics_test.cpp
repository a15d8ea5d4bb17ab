#include "analysis/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "collect/causal/planner.h"

namespace fulcrum {
namespace {

using analysis::Weighted;

TEST(Statistics, QuantilesMatchTheTables) {
    EXPECT_NEAR(analysis::t_quantile(1), 12.706, 0.01);
    EXPECT_NEAR(analysis::t_quantile(6), 2.447, 0.01);
    EXPECT_NEAR(analysis::t_quantile(30), 2.042, 0.01);
}

TEST(Statistics, IntervalHoldsTheTruthNineteenTimesInTwenty) {
    std::mt19937 random(1);
    std::normal_distribution<double> noise;
    for (const size_t count : {2, 5, 20}) {
        int held = 0;
        for (int trial = 0; trial < 2000; ++trial) {
            std::vector<Weighted> values;
            for (double weight = 1; values.size() < count; weight *= 1.3)
                values.push_back({10 + noise(random) / std::sqrt(weight), weight});
            const analysis::Estimate found = analysis::estimate(values);
            held += std::abs(found.mean - 10) <= found.margin.value_or(0) ? 1 : 0;
        }
        EXPECT_NEAR(held / 2000.0, 0.95, 0.025) << count;
    }
}

TEST(Statistics, OneStallDoesNotMoveTheMeanButWidensTheInterval) {
    const analysis::Estimate found = analysis::estimate({{1.0, 1}, {1.1, 1}, {0.9, 1}, {1.05, 1}, {0.95, 1}, {9, 1}});
    EXPECT_NEAR(found.mean, 1, 0.1);
    EXPECT_GT(found.margin, 1);
}

TEST(Statistics, OneValueHasAnIntervalOnlyWithAPrior) {
    EXPECT_FALSE(analysis::estimate({{5, 1}}).margin);
    EXPECT_NEAR(analysis::estimate({{5, 4}}, {1, 3}).margin.value_or(0), 3.182 / 2, 0.01);
}

TEST(Planner, SpendsItsPairsOnWhatMayMatter) {
    collect::Planner planner({}, false);
    const std::map<uint32_t, std::pair<Nanos, double>> time_and_gain = {
        {1, {6000, 0}}, {2, {3000, 20}}, {3, {990, 3}}, {4, {10, 0}}};
    for (const auto& [target, facts] : time_and_gain) planner.saw(target, 1, facts.first);
    std::map<uint32_t, std::vector<unsigned>> tried;
    for (int i = 0; i < 60; ++i) {
        const wire::Experiment next = planner.choose(0).value_or(wire::Experiment{});
        tried[next.target].push_back(next.percent);
        planner.tried(next);
        planner.measured(next, time_and_gain.at(next.target).second * std::min(next.percent, 50U) / 50);
    }
    EXPECT_FALSE(tried.contains(4)) << "a thousandth of the time";
    EXPECT_GT(tried[2].size(), 3 * tried[1].size());
    for (const auto& [target, speedups] : tried) EXPECT_EQ(speedups.front(), 50);
    EXPECT_GT(std::ranges::count(tried[2], 100), 0);
    EXPECT_FALSE(planner.choose(2)) << "nothing has run lately";
}

}  // namespace
}  // namespace fulcrum
