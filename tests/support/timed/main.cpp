// The main of the suites that go by time. On a shared host a core's speed changes without notice, so a test that only
// missed a numeric bound, or failed while the hypervisor took processors away, is run again and listed in repeated.log.
#include <gtest/gtest.h>

#include <fstream>
#include <iostream>

#include "support/profiling.h"

namespace fulcrum::testing {
namespace {

constexpr int most_tries = 4;

long stolen_ticks() {
    constexpr int steal_column = 8;
    std::ifstream totals("/proc/stat");
    std::string label;
    totals >> label;
    long ticks = 0;
    for (int column = 0; column < steal_column; ++column) totals >> ticks;
    return ticks;
}

// By the wording of EXPECT_NEAR, and of EXPECT_LT and its kin.
bool only_missed_bounds(const ::testing::TestResult& result) {
    for (int i = 0; i < result.total_part_count(); ++i) {
        const ::testing::TestPartResult& part = result.GetTestPartResult(i);
        const std::string_view message = part.message();
        const bool is_bound = message.starts_with("The difference between") ||
                              (message.starts_with("Expected: (") && message.find(") != (") == std::string_view::npos);
        if (part.failed() && !is_bound) return false;
    }
    return true;
}

class Failures : public ::testing::EmptyTestEventListener {
public:
    std::string names;  // As a filter.
    bool has_certain = false;

private:
    void OnTestStart(const ::testing::TestInfo&) override { stolen_before_ = stolen_ticks(); }

    void OnTestEnd(const ::testing::TestInfo& test) override {
        if (!test.result()->Failed()) return;
        if (stolen_ticks() == stolen_before_ && !only_missed_bounds(*test.result())) has_certain = true;
        names += std::string(test.test_suite_name()) + "." + test.name() + ":";
    }

    long stolen_before_ = 0;
};

}  // namespace
}  // namespace fulcrum::testing

int main(int argc, char** argv) try {
    using namespace fulcrum::testing;
    ::testing::InitGoogleTest(&argc, argv);
    auto* failures = new Failures;
    ::testing::UnitTest::GetInstance()->listeners().Append(failures);
    if (RUN_ALL_TESTS() == 0) return 0;

    // GoogleTest has taken its own arguments out, and can run only once in a process.
    const int tries = argc > 1 ? std::stoi(argv[1]) : 1;
    if (failures->has_certain || failures->names.empty() || tries == most_tries) return 1;
    std::ofstream(build_folder() / "repeated.log", std::ios::app)
        << "Failed, perhaps through noise, and ran again: " << failures->names << '\n';
    const Result again = Command({std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=" + failures->names,
                                  std::to_string(tries + 1)})
                             .finish(300);
    std::cout << again.out << again.err;
    return again.status;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
