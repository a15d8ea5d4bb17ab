#include <gtest/gtest.h>

#include "recording/request_pairs.h"

namespace fulcrum::testing {
namespace {

TEST(RequestPairs, AnEndTakesItsIdThenItsOwnLatestThenTheOldest) {
    recording::RequestPairs pairs(false);
    pairs.begin(1, 7, 5);
    for (const Nanos time : {10, 20, 30}) pairs.begin(1, 0, time);
    EXPECT_EQ(pairs.end(2, 7), 5);
    EXPECT_EQ(pairs.end(1, 0), 30);
    EXPECT_EQ(pairs.end(2, 0), 10);
    EXPECT_EQ(pairs.end(2, 8), std::nullopt);
    EXPECT_EQ(pairs.size(), 1);
}

TEST(RequestPairs, AnEndWhoseBeginningWasMissedSpoilsOnlyOne) {
    recording::RequestPairs pairs(true);
    pairs.begin(1, 0, 10);
    pairs.end(2, 0);
    pairs.begin(2, 0, 20);
    EXPECT_EQ(pairs.end(1, 0), std::nullopt);
    EXPECT_EQ(pairs.end(2, 0), 20);
}

}  // namespace
}  // namespace fulcrum::testing
