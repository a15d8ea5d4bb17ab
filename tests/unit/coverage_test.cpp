#include <gtest/gtest.h>

#include "analysis/coverage/exclusions.h"

namespace fulcrum {
namespace {

TEST(Exclusions, SectionHasItsFirstLineAndNotItsLast) {
    const analysis::Exclusions found(
        "kept\n// LCOV_EXCL_START\nleft out\n// GCOVR_EXCL_STOP\nkept // LCOV_EXCL_BR_LINE\nleft out // "
        "LCOV_EXCL_LINE\n");
    std::string lines;
    std::string branches;
    for (uint32_t line = 1; line <= 7; ++line) {
        lines += found.has_line(line) ? 'x' : '.';
        branches += found.has_branches_of(line) ? 'x' : '.';
    }
    EXPECT_EQ(lines, ".xx..x.");
    EXPECT_EQ(branches, ".xx.xx.");
    EXPECT_EQ(found.unclosed(), 0);
}

}  // namespace
}  // namespace fulcrum
