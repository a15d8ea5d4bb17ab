// Whatever is cut or merged to fit a window or a page, no time and no call may be lost.
#include <random>

#include "analysis/reader/block_window.h"
#include "analysis/timeline/bars.h"
#include "analysis/timeline/counters.h"
#include "analysis/timeline/slices.h"
#include "recording/call_steps.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

// By frame: the time for which it was innermost, and its calls.
using Spent = std::map<uint64_t, std::pair<Nanos, int>>;

void add_spent(const recording::CallBlock& block, Spent& spent) {
    std::vector<uint64_t> open(block.open.begin(), block.open.end());
    for (recording::StepReader steps(block); steps.more();) {
        const recording::ReadStep step = steps.next();
        if (!open.empty()) spent[open.back()].first += step.passed();
        if (step.kind == recording::Step::enter) ++spent[step.frame].second;
        if (step.opens()) open.push_back(step.frame);
        if (step.closes() && !open.empty()) open.pop_back();
    }
}

TEST(BlockWindow, PiecesAddUpToTheBlock) {
    std::mt19937_64 random(5);
    for (int round = 0; round < 500; ++round) {
        recording::CallBlock block = {{}, 1, false, 100, 0, {1, 2}};
        for (int i = 0; i < 60; ++i) {
            const uint64_t kind =
                random() % 2 == 0 ? static_cast<uint64_t>(recording::Step::enter) + 1 + random() % 4 : random() % 8;
            recording::encode(block.steps, kind);
            const auto step = static_cast<recording::Step>(kind);
            if (step == recording::Step::resume || step == recording::Step::rejoin)
                recording::encode(block.steps, 1 + random() % 4);
            const int numbers = step == recording::Step::annotate ? 0 : step == recording::Step::resume ? 3 : 1;
            for (int j = 0; j < numbers; ++j) recording::encode(block.times, random() % 6);
        }
        const Nanos first = 101 + random() % (analysis::end_of(block) - 101);
        const Nanos second = first + 1 + random() % (analysis::end_of(block) - first);
        Spent whole;
        Spent pieces;
        add_spent(block, whole);
        add_spent(analysis::cut_to(block, 0, first), pieces);
        add_spent(analysis::cut_to(block, first, second), pieces);
        add_spent(analysis::cut_to(block, second, UINT64_MAX), pieces);
        for (Spent* spent : {&whole, &pieces})
            std::erase_if(*spent, [](const auto& entry) { return entry.second == Spent::mapped_type(); });
        ASSERT_EQ(pieces, whole);
    }
}

TEST(Slices, KeepEachPlacesOwnTimeWithinTheirBounds) {
    std::mt19937_64 random(6);
    constexpr size_t most = 20'000;
    analysis::Slices slices(most, 1);
    std::map<uint32_t, Nanos> expected;
    Nanos time = 0;
    for (int i = 0; i < 100'000; ++i) {
        uint32_t node = 0;
        const uint64_t variety = i % 10 == 0 ? 50 : 1;
        for (int depth = 0; depth < 6; ++depth) node = slices.child_of(node, 2 + random() % variety);
        const Nanos length = 1 + random() % 1000;
        expected[slices.paths()[node].place] += length;
        slices.add({static_cast<uint32_t>(i % 3), node, time, time + length, length, 1});
        time += length;
        if (i == 70'000) slices.cut_rare_paths();
    }
    std::map<uint32_t, Nanos> found;
    uint64_t count = 0;
    for (const analysis::Slices::Cell& cell : slices.cells())
        found[slices.paths()[cell.node].place] += cell.weight, count += cell.count;
    EXPECT_EQ(found, expected);
    EXPECT_EQ(count, 100'000);
    EXPECT_LE(slices.cells().size(), most);
    EXPECT_GT(slices.width(), 0);
}

TEST(Bars, KeepLongOnesApartAndCountTheRest) {
    std::mt19937_64 random(7);
    analysis::Bars bars(1000);
    Nanos time = 0;
    for (uint32_t i = 0; i < 100'000; ++i) {
        const bool is_long = i % 10'000 == 0;
        const Nanos end = time + (is_long ? second : random() % 1000);
        bars.add(0, 0, {std::exchange(time, end), end, is_long ? 9 : i % 2});
    }
    const analysis::Bars::Row& row = bars.tracks()[0][0];
    uint64_t count = 0;
    for (const analysis::Bars::Bar& bar : row) count += bar.count;
    EXPECT_EQ(count, 100'000);
    EXPECT_LE(row.size(), 1000);
    EXPECT_EQ(std::ranges::count_if(row, [](const auto& bar) { return bar.label == 9 && bar.count == 1; }), 10);
}

TEST(Bars, MergedOnesKnowHowMuchOfThemIsGaps) {
    analysis::Bars bars(100);
    for (Nanos time = 0; time < 10'000'000; time += 1000) bars.add(0, 0, {time, time + 10});
    Nanos held = 0;
    for (const analysis::Bars::Bar& bar : bars.tracks()[0][0]) held += bar.to - bar.from - bar.gaps;
    EXPECT_LE(bars.tracks()[0][0].size(), 100);
    EXPECT_EQ(held, 100'000);
}

TEST(Counters, KeepTheirExtremes) {
    analysis::Counters counters;
    for (Nanos time = 0; time < 200'000; ++time) counters.add(1, "depth", 100 * time, time == 777 ? 1e9 : 1);
    const std::vector<analysis::Counters::Point>& points = counters.series().begin()->second;
    EXPECT_LT(points.size(), 60'000);
    EXPECT_EQ(std::ranges::max(points, {}, &analysis::Counters::Point::most).most, 1e9);
}

}  // namespace
}  // namespace fulcrum::testing
