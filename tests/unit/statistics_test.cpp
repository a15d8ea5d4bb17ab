#include "estimate/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace fulcrum {
namespace {

using estimate::Weighted;

TEST(Statistics, QuantilesMatchTheTables) {
    EXPECT_NEAR(estimate::t_quantile(1), 12.706, 0.01);
    EXPECT_NEAR(estimate::t_quantile(6), 2.447, 0.01);
    EXPECT_NEAR(estimate::t_quantile(30), 2.042, 0.01);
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
            const estimate::Estimate found = estimate::robust_mean(values);
            held += std::abs(found.mean - 10) <= found.margin.value_or(0) ? 1 : 0;
        }
        EXPECT_NEAR(held / 2000.0, 0.95, 0.025) << count;
    }
}

TEST(Statistics, OneStallDoesNotMoveTheMeanButWidensTheInterval) {
    const estimate::Estimate found =
        estimate::robust_mean({{1.0, 1}, {1.1, 1}, {0.9, 1}, {1.05, 1}, {0.95, 1}, {9, 1}});
    EXPECT_NEAR(found.mean, 1, 0.1);
    EXPECT_GT(found.margin, 1);
}

TEST(Statistics, OneValueHasAnIntervalOnlyWithAPrior) {
    EXPECT_FALSE(estimate::robust_mean({{5, 1}}).margin);
    EXPECT_NEAR(estimate::robust_mean({{5, 4}}, {1, 3}).margin.value_or(0), 3.182 / 2, 0.01);
}

}  // namespace
}  // namespace fulcrum
