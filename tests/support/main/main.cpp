// The main of every suite. Under CI a test may be skipped only for hardware that is absent.
#include <gtest/gtest.h>

#include <fstream>

#include "support/needs.h"

namespace fulcrum::testing {
namespace {

bool lacks_hardware(const ::testing::TestResult& result) {
    for (int i = 0; i < result.test_property_count(); ++i) {
        if (result.GetTestProperty(i).key() == std::string_view(hardware_property)) return true;
    }
    return false;
}

class Skips : public ::testing::EmptyTestEventListener {
public:
    bool has_unexcused = false;

private:
    void OnTestEnd(const ::testing::TestInfo& test) override {
        const ::testing::TestResult& result = *test.result();
        if (!result.Skipped()) return;
        has_unexcused = has_unexcused || !lacks_hardware(result);
        // scripts/test prints this file last.
        const char* list = std::getenv("SKIPPED_TESTS");
        std::ofstream(list != nullptr ? list : "/dev/null", std::ios::app)
            << test.test_suite_name() << "." << test.name() << (lacks_hardware(result) ? ", for hardware: " : ": ")
            << result.GetTestPartResult(result.total_part_count() - 1).message() << '\n';
    }
};

}  // namespace
}  // namespace fulcrum::testing

int main(int argc, char** argv) {
    ::testing::InitGoogleTest(&argc, argv);
    ::testing::UnitTest& all = *::testing::UnitTest::GetInstance();
    auto* skips = new fulcrum::testing::Skips;
    all.listeners().Append(skips);
    if (RUN_ALL_TESTS() != 0) return 1;
    const bool skip_fails = skips->has_unexcused && std::getenv("CI") != nullptr;
    if (skip_fails) std::puts("Under CI, only absent hardware excuses a test.");
    if (all.test_to_run_count() == 0) std::puts("No test matches the filter.");
    return skip_fails || all.test_to_run_count() == 0 ? 1 : 0;
}
