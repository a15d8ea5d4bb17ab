// The main of the suites that go by time. A failure proves nothing if a hypervisor took processors away meanwhile, so
// such tests are run again, and listed in the build folder's repeated.log.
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

class Failures : public ::testing::EmptyTestEventListener {
public:
    std::string disturbed;  // As a filter.
    bool has_undisturbed = false;

private:
    void OnTestStart(const ::testing::TestInfo&) override { stolen_before_ = stolen_ticks(); }

    void OnTestEnd(const ::testing::TestInfo& test) override {
        if (!test.result()->Failed()) return;
        if (stolen_ticks() == stolen_before_) has_undisturbed = true;
        disturbed += std::string(test.test_suite_name()) + "." + test.name() + ":";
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
    if (failures->has_undisturbed || failures->disturbed.empty() || tries == most_tries) return 1;
    std::ofstream(build_folder() / "repeated.log", std::ios::app)
        << "Failed while the hypervisor took processors away, and ran again: " << failures->disturbed << '\n';
    const Result again = Command({std::filesystem::read_symlink("/proc/self/exe"),
                                  "--gtest_filter=" + failures->disturbed, std::to_string(tries + 1)})
                             .finish(300);
    std::cout << again.out << again.err;
    return again.status;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
