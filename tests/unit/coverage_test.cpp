#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "analysis/coverage/exclusions.h"
#include "analysis/coverage/line_match.h"
#include "base/text.h"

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

TEST(LineMatch, FollowsEveryLineThatAnEditLeft) {
    std::mt19937 random(3);
    for (int round = 0; round < 300; ++round) {
        Words before;
        Words after;
        std::map<uint32_t, uint32_t> kept;
        for (int i = 0; i < 60; ++i) {
            const bool is_common = random() % 3 == 0;
            before.push_back(is_common ? "}" : "step " + std::to_string(i));
            if (random() % 8 == 0) after.emplace_back(random() % 2 == 0 ? "}" : "new");
            if (random() % 8 == 0) continue;
            after.push_back("  " + before.back());
            if (!is_common) kept[after.size()] = before.size();
        }
        const auto text_of = [](const Words& lines) { return fmt::to_string(fmt::join(lines, "\n")); };
        const auto found = analysis::match_lines(text_of(before), text_of(after));
        ASSERT_TRUE(std::ranges::includes(found, kept));
        uint32_t last = 0;
        for (const auto& [new_line, old_line] : found) {
            ASSERT_EQ(stripped(after[new_line - 1]), before[old_line - 1]);
            ASSERT_GT(old_line, last);
            last = old_line;
        }
    }
}

}  // namespace
}  // namespace fulcrum
