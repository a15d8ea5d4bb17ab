// The virtual time of a device's queues, and waits by polling, on made-up calls.
#include <gtest/gtest.h>

#include <memory>

#include "plugins/devices/polls.h"
#include "plugins/devices/virtual_queues.h"

namespace fulcrum::testing {
namespace {

using plugins::devices::VirtualQueues;

int64_t saved_on_each = 0;

// They run one after another, for 100 each.
void finish_launches(VirtualQueues& queues, uint32_t from, uint32_t to) {
    for (uint32_t i = from; i < to; ++i) queues.finished({3 * i + 1, 7, int64_t{100} * i, 100});
}

// At time 0, with no delay.
std::unique_ptr<VirtualQueues> with_launches(uint32_t made, uint32_t reported, int64_t saved) {
    saved_on_each = saved;
    auto queues = std::make_unique<VirtualQueues>([](const VirtualQueues::Work&) { return saved_on_each; });
    for (uint32_t i = 0; i < made; ++i) queues->launched(3 * i + 1, {0, 0});
    finish_launches(*queues, 0, reported);
    return queues;
}

TEST(VirtualQueues, WorkStartsWhenItsLaunchAndItsQueueAllow) {
    const auto queues = with_launches(2, 2, 40);
    EXPECT_EQ(queues->latest_end().real, 200);
    EXPECT_EQ(queues->latest_end().virtual_time, 120);
    // In virtual time this launch comes after the queue has emptied, though it really came before.
    queues->launched(50, {150, 150});
    queues->finished({50, 7, 200, 100});
    EXPECT_EQ(queues->latest_end().virtual_time, 210);
}

TEST(VirtualQueues, AWaitForUnreportedWorkTakesTheLastKnownDelay) {
    EXPECT_EQ(with_launches(5, 2, 40)->end_of_wait_until(400).virtual_time, 320);
    EXPECT_EQ(with_launches(2, 2, 40)->end_of_wait_until(400).virtual_time, 120);
    // A queue that was idle has the delay of its next launch.
    const auto queues = with_launches(2, 2, 0);
    queues->launched(50, {1000, 700});
    EXPECT_EQ(queues->end_of_wait_until(1500).virtual_time, 1200);
}

TEST(VirtualQueues, InAFullQueueWorkCountsForTheExperimentInWhichItMakesRoom) {
    const auto queues = with_launches(1100, 100, 0);
    EXPECT_EQ(queues->room_for_launch(false).virtual_time, INT64_MIN);
    EXPECT_EQ(queues->room_for_launch(true).virtual_time, 10'000);
    finish_launches(*queues, 100, 900);
    saved_on_each = 30;
    queues->launched(5000, {});
    const VirtualQueues::Room room = queues->room_for_launch(false);
    EXPECT_EQ(room.virtual_time, 10'070);
    EXPECT_EQ(room.credit, 30);
    EXPECT_EQ(queues->latest_end().virtual_time, 10'000 + 800 * 70);
}

TEST(VirtualQueues, TellWhenTwoRunAtOnce) {
    const auto queues = with_launches(3, 1, 0);
    queues->finished({4, 8, 100, 100});
    EXPECT_FALSE(queues->have_overlapped());
    queues->finished({7, 7, 120, 100});
    EXPECT_TRUE(queues->have_overlapped());
}

// In microseconds. The last poll finds the work finished.
int64_t waited_in(int count, int64_t gap, Nanos worked) {
    plugins::devices::Polls polls;
    int64_t waited = 0;
    for (int i = 1; i <= count; ++i) waited += polls.take(&polls, i == count, i * gap * 1000, i * worked * 1000);
    return waited / 1000;
}

TEST(Polls, AreAWaitUnlessTheThreadWorksOrDozesBetweenThem) {
    EXPECT_EQ(waited_in(101, 2, 2), 200);
    EXPECT_EQ(waited_in(11, 1000, 10), 10'000);
    EXPECT_EQ(waited_in(11, 1000, 500), 0);
    EXPECT_EQ(waited_in(11, 100'000, 10), 0);
    EXPECT_EQ(waited_in(2, 1000, 10), 0);
}

}  // namespace
}  // namespace fulcrum::testing
