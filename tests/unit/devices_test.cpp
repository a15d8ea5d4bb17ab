// The virtual time of a device's queues, on made-up launches.
#include <gtest/gtest.h>

#include <memory>

#include "plugins/devices/virtual_queues.h"

namespace fulcrum::testing {
namespace {

using plugins::devices::VirtualQueues;

// Launched at time 0 with no delay. They run one after another, for 100 each.
std::unique_ptr<VirtualQueues> with_launches(uint32_t made, uint32_t reported, unsigned percent) {
    auto queues = std::make_unique<VirtualQueues>();
    for (uint32_t i = 0; i < made; ++i) queues->launched(3 * i + 1, {0, 0});
    for (uint32_t i = 0; i < reported; ++i) queues->finished({3 * i + 1, 7, int64_t{100} * i, 100}, percent, {});
    return queues;
}

TEST(VirtualQueues, WorkStartsWhenItsLaunchAndItsQueueAllow) {
    const auto queues = with_launches(2, 2, 40);
    EXPECT_EQ(queues->latest_end().real, 200);
    EXPECT_EQ(queues->latest_end().virtual_time, 120);
    // In virtual time this launch comes after the queue has emptied, though it really came before.
    queues->launched(50, {150, 150});
    queues->finished({50, 7, 200, 100}, 0, {});
    EXPECT_EQ(queues->latest_end().virtual_time, 250);
}

TEST(VirtualQueues, AWaitForUnreportedWorkTakesTheLastKnownDelay) {
    EXPECT_EQ(with_launches(5, 2, 40)->end_of_wait_until(400).virtual_time, 320);
    EXPECT_EQ(with_launches(2, 2, 40)->end_of_wait_until(400).virtual_time, 120);
    // A queue that was idle has the delay of its next launch.
    const auto queues = with_launches(2, 2, 0);
    queues->launched(50, {1000, 700});
    EXPECT_EQ(queues->end_of_wait_until(1500).virtual_time, 1200);
}

TEST(VirtualQueues, ALaunchNeedsRoomOnlyOnceTheQueueHasBeenSeenFull) {
    EXPECT_EQ(with_launches(300, 100, 50)->room_for_launch(true).virtual_time, INT64_MIN);
    const auto queues = with_launches(1100, 100, 50);
    EXPECT_EQ(queues->room_for_launch(false).virtual_time, INT64_MIN);
    EXPECT_EQ(queues->room_for_launch(true).virtual_time, 5000);
    for (uint32_t i = 100; i < 110; ++i) queues->finished({3 * i + 1, 7, int64_t{100} * i, 100}, 50, {});
    queues->launched(5000, {});
    EXPECT_EQ(queues->room_for_launch(false).virtual_time, 5050);
}

TEST(VirtualQueues, TellWhenTwoRunAtOnce) {
    const auto queues = with_launches(3, 1, 0);
    EXPECT_FALSE(queues->finished({4, 8, 100, 100}, 0, {}));
    EXPECT_TRUE(queues->finished({7, 7, 120, 100}, 0, {}));
}

}  // namespace
}  // namespace fulcrum::testing
