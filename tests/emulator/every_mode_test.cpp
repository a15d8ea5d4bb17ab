#include "support/every_mode.h"

namespace fulcrum::testing {
namespace {

// scripts/aarch64 has the host's fulcrum report on what this leaves, and compares.
TEST(Emulated, EveryModeRecordsAProgramWithThreadsAndChildren) {
    const Path folder = build_folder() / "recorded";
    std::filesystem::remove_all(folder);
    std::filesystem::create_directory(folder);
    const Path program = build("churn.cpp", {"g++", "-O2", "-g", "-mbranch-protection=standard"});
    expect_every_mode({fulcrum_path()}, folder, program);
    must({fulcrum_path(), "explain", "-o", folder / "explain.fulcrum", "--", program, "0.3", "2"});
    for (const std::string mode : {"sample", "trace", "coverage", "causal", "explain"})
        write_file(folder / (mode + ".json"),
                   must({"env", "-C", folder, fulcrum_path(), "report", "--json", mode + ".fulcrum"}));
    const Fields step = fields_of(contents(folder / "sample.json")).find("functions", "name", "step");
    ASSERT_FALSE(step.list("callers").empty());
    for (const Fields& caller : step.list("callers")) EXPECT_TRUE(caller.text("name").starts_with("main"));
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", folder / "explain.fulcrum"}), "Critical path"));
}

TEST(Emulated, StacksLeadThroughTheResolverOfLazyCalls) {
    const std::string source = R"(
        #include <stdlib.h>
        __attribute__((noinline)) void draw(void) { for (int i = 0; i < 50000; ++i) lrand48(); }
        int main(void) { draw(); return 0; })";
    const Path program = build_text("lazy.c", source, {"gcc", "-O2", "-g", "-Wl,-z,lazy"});
    // The loader then looks the function up at every call.
    const Report report = profile({"sample"}, {"env", "LD_BIND_NOT=1", program}).report;
    EXPECT_GT(report.function("draw").total, 2 * report.function("draw").self);
    EXPECT_EQ(report.function("draw").callers, Words{"main"});
    EXPECT_GE(report.function("_start").total, report.function("draw").total);
}

TEST(Emulated, RecordingsOfTheOtherProcessorOpen) {
    const TraceReport job = trace_report({source_path("../recordings/ranks-format-2.fulcrum")});
    EXPECT_EQ(job.list("ranks").size(), 2);
    EXPECT_EQ(job.function("MPI_Allreduce")["calls"], 6);
}

}  // namespace
}  // namespace fulcrum::testing
