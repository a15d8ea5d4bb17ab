// What keeps a walk of the stack from starving the thread that it interrupts.
#include <gtest/gtest.h>

#include "runtime/walk_budget.h"
#include "unwind/python.h"

namespace fulcrum::testing {
namespace {

int walks_in_100_ticks(std::array<Nanos, 2> costs_in_turn) {
    runtime::WalkBudget budget;
    int walks = 0;
    for (int tick = 0; tick < 100; ++tick) {
        if (!budget.skips_walk()) budget.charge(costs_in_turn.at(walks++ % 2), 1000);
    }
    return walks;
}

TEST(WalkBudget, SkipsOnlyAfterSlowWalksInARow) {
    EXPECT_EQ(walks_in_100_ticks({500, 500}), 100);
    EXPECT_EQ(walks_in_100_ticks({50'000, 10}), 100);
    // The first, and then one in nine.
    EXPECT_EQ(walks_in_100_ticks({2000, 2000}), 12);
}

// Every word points to the next page, and those of the last page to the second.
class CircleOfPages final : public unwind::Memory, public unwind::CodeNumbers {
public:
    static constexpr uint64_t page = 1 << 16;
    int reads = 0;

    uint32_t number_of(uint64_t /*code*/, uint64_t /*identity*/) override { return 1; }

private:
    bool read_elsewhere(uint64_t address, uint64_t& value) override {
        ++reads;
        value = address / page < 9 ? (address / page + 1) * page : 2 * page;
        return true;
    }
};

TEST(PythonFrames, ThatLeadRoundInACircleAreSoonLeft) {
    constexpr uint64_t version_3_12 = 0x030c00f0;
    const unwind::Python python = {unwind::python_layout(version_3_12, nullptr).value_or(unwind::PythonLayout())};
    CircleOfPages memory;
    std::array<wire::Frame, 8> frames = {};
    EXPECT_EQ(weave(python, memory, CircleOfPages::page, {}, memory, frames).depth, 0);
    EXPECT_GT(memory.reads, 8);
    EXPECT_LT(memory.reads, 200);
}

}  // namespace
}  // namespace fulcrum::testing
