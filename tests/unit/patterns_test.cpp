#include <random>
#include <regex>

#include "base/code_filter.h"
#include "base/failure.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

bool is_found(const std::string& pattern, const std::string& text) {
    return Patterns("-", {pattern}).any_matches(text);
}

TEST(Patterns, MeanWhatTheyDoToTheStandardLibrary) {
    const Words pieces = {"a",     "b",    "h",    "+",  "*",   "?",   ".",   "|",   "^",   "$",           "(a|b)",
                          "(?!a)", "[a+]", "[^a]", "[]", "\\h", "\\w", "\\+", "\\b", "\\<", "[[:alpha:]]", "::"};
    std::mt19937 random(1);
    int compared = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string pattern;
        std::string text;
        for (size_t i = 1 + random() % 4; i > 0; --i) pattern += pieces[random() % pieces.size()];
        for (size_t i = 1 + random() % 5; i > 0; --i) text += "abh+<: "[random() % 7];
        std::regex standard;
        try {
            standard.assign(pattern, std::regex::nosubs);
        } catch (const std::regex_error&) {
            continue;
        }
        ASSERT_EQ(is_found(pattern, text), std::regex_search(text, standard)) << pattern << " in " << text;
        ++compared;
    }
    EXPECT_GT(compared, 2000);
}

TEST(Patterns, SeeAllOfALongNameAndNeverBacktrack) {
    EXPECT_TRUE(is_found("::end$", std::string(100'000, 'x') + "::end"));
    EXPECT_FALSE(is_found("^(x+x+)+y", std::string(1000, 'x') + "-y"));
    EXPECT_THROW(is_found("*.cpp", ""), Failure);
    EXPECT_THROW(is_found("(a)\\1", "aa"), Failure);
}

TEST(CodeFilter, TellsWhyAModuleIsInOrOut) {
    using enum CodeFilter::Standing;
    const CodeFilter plain({.excluded_modules = {"^libold", "never"}});
    EXPECT_EQ(plain.standing_of("/home/me/app", true), program);
    EXPECT_EQ(plain.standing_of("/home/me/libown.so", false), users_library);
    EXPECT_EQ(plain.standing_of("/home/me/libold.so", false), excluded);
    EXPECT_EQ(plain.standing_of("/usr/lib/libz.so.1", false), packaged);
    EXPECT_EQ(plain.standing_of("/home/me/libgomp.so.1", false), languages);
    EXPECT_EQ(plain.unmatched_exclusions(), Words{"--exclude-module never"});
    EXPECT_EQ(CodeFilter({.functions = {"f"}}).standing_of("/opt/rocm/libx.so", false), searched);
    const CodeFilter one({.modules = {"libz"}});
    EXPECT_EQ(one.standing_of("/usr/lib/libz.so.1", false), named);
    EXPECT_EQ(one.standing_of("/home/me/app", true), not_selected);
}

}  // namespace
}  // namespace fulcrum::testing
