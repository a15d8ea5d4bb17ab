// A quick, repeatable pass over the fuzz targets. --gtest_random_seed=N gives another, and scripts/fuzz a guided one.
#include <gtest/gtest.h>

#include <random>

#include "base/failure.h"
#include "fuzz/targets.h"

namespace fulcrum::testing {
namespace {

std::string mutated(std::string input, std::mt19937& random) {
    for (size_t changes = 1 + random() % 4; changes-- > 0 && !input.empty();) {
        const size_t at = random() % input.size();
        switch (random() % 8) {
            case 0: input.erase(at, 1 + random() % 8); break;
            case 1: input.insert(at, input.substr(random() % input.size(), 1 + random() % 16)); break;
            case 2: input[at] = '\xff'; break;
            case 3: input[at] = static_cast<char>(random()); break;
            default: input[at] = static_cast<char>(input[at] ^ 1 << random() % 8);
        }
    }
    return input;
}

class Mutations : public ::testing::TestWithParam<FuzzTarget> {};

TEST_P(Mutations, AreReadOrRefusedWithAReason) {
    const Words seeds = GetParam().seeds();
    std::mt19937 random(GTEST_FLAG_GET(random_seed));
    int accepted = 0;
    for (size_t round = 0; round < 300; ++round) {
        try {
            GetParam().run(mutated(seeds[round % seeds.size()], random));
            ++accepted;
        } catch (const Failure& failure) {
            EXPECT_STRNE(failure.what(), "");
        }
    }
    // Otherwise the inputs would be testing only the first check.
    EXPECT_GT(accepted, 10);
}

INSTANTIATE_TEST_SUITE_P(Parsers, Mutations, ::testing::ValuesIn(fuzz_targets),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace fulcrum::testing
