// Points that the options put into programs as they are.
#include "causal/contrast.h"

namespace fulcrum::testing {
namespace {

constexpr const char* unmarked = "unmarked.cpp";

std::string unmarked_line(const std::string& mark) {
    return std::string(unmarked) + ":" + std::to_string(line_marked(unmarked, mark));
}

class Unmarked : public ::testing::TestWithParam<Words> {};

TEST_P(Unmarked, CountsFunctionsInlinedCallsAndLines) {
    const Words points = {"--progress", "reply", "--progress", "count_finished", "--progress", unmarked_line("counts"),
                          "--latency",  "handle"};
    const Report report = profile(experiment({"--function", "^parse$"}) + points,
                                  {build_steady(unmarked, GetParam()), "in_turn", "100", "10"})
                              .report;
    ASSERT_EQ(report.points.size(), 4);
    for (const Point& point : report.points) EXPECT_EQ(point.visits, 100) << point.name;
    EXPECT_TRUE(is_large(report.gain_in("reply", "throughput", "parse")));
    EXPECT_TRUE(is_large(report.gain_in("handle", "latency", "parse")));
    EXPECT_GT(report.point("handle").latency, 0.005);
}

// One that ended late would take in the 30 ms of work that follow it.
TEST_P(Unmarked, RequestEndsAfterAJumpOrAnException) {
    const Profiled run = profile({"causal", "--latency", "doze", "--latency", "give_up", "--speedups", "0"},
                                 {build_steady(unmarked, GetParam()), "ends_oddly", "20", "30"});
    EXPECT_EQ(run.status, 0);
    const Point dozed = run.report.point("doze");
    const Point refused = run.report.point("give_up");
    EXPECT_EQ(dozed.visits, 20);
    EXPECT_EQ(refused.visits, 20);
    EXPECT_GT(dozed.latency, 0.002);
    EXPECT_LT(dozed.latency, 0.02);
    EXPECT_LT(refused.latency, 0.02);
}

INSTANTIATE_TEST_SUITE_P(Causal, Unmarked,
                         ::testing::Values(Words{"g++", "-O0", "-g"}, Words{"g++", "-O2", "-g"},
                                           Words{"clang++", "-O0", "-g"}, Words{"clang++", "-O2", "-g"}));

TEST(Causal, SuggestsWhatIsCalledSteadily) {
    const Profiled run = profile({"causal"}, {"timeout", "1", build(unmarked), "in_turn", "100000"});
    ASSERT_FALSE(run.report.suggested.empty());
    EXPECT_EQ(std::ranges::count(run.report.suggested, "main"), 0);
    EXPECT_TRUE(mentions(run.err, "steady rate"));
    const Report again =
        profile({"causal", "--progress", run.report.suggested[0]}, {build(unmarked), "in_turn", "10"}).report;
    EXPECT_EQ(again.point(run.report.suggested[0]).visits, 10);
}

TEST(Causal, LongerRunTakesOneOfThoseForItsProgress) {
    const Report report = profile({"causal"}, {"timeout", "3.5", build(unmarked), "in_turn", "100000"}).report;
    ASSERT_EQ(report.points.size(), 1);
    EXPECT_EQ(std::ranges::count(report.suggested, report.points[0].name), 1);
    EXPECT_TRUE(mentions(report.warnings, "calls of " + report.points[0].name + " stand for progress"));
    EXPECT_GT(report.gain("parse", 50).experiments, 0);
}

TEST(Causal, PointInALibraryThatIsLoadedLater) {
    const Path library = build("plugin.cpp", {"g++", "-O2", "-g", "-shared", "-fPIC", "-DNAME=inside"});
    const Report report = profile({"causal", "--progress", "enter", "--progress", "dlsym"},
                                  {build("structures.cpp"), "library", "20", library})
                              .report;
    EXPECT_EQ(report.point("enter").visits, 20);
    EXPECT_GT(report.point("dlsym").visits, 0);
}

TEST(Causal, PointThatCannotBePlacedSaysWhy) {
    const auto warnings = [](const Words& options, const Words& compiler = {"g++", "-O2", "-g"}) {
        return profile(Words{"causal"} + options, {build(unmarked, compiler), "in_turn", "5"}).report.warnings;
    };
    EXPECT_TRUE(mentions(warnings({"--progress", "absent"}), "has a function of that name"));
    EXPECT_TRUE(mentions(warnings({"--progress", "absent.cpp:3"}), "comes from that file"));
    EXPECT_TRUE(mentions(warnings({"--progress", unmarked_line("no code")}),
                         "The next that has is " + std::to_string(line_marked(unmarked, "no code") + 1)));
    EXPECT_TRUE(mentions(warnings({"--progress", unmarked_line("counts")}, {"g++", "-O2"}), "Build with -g"));
    EXPECT_TRUE(mentions(warnings({"--latency", "count_finished"}), "inlined wherever it is called"));
    for (const Words& wrong : {Words{"--progress", "a.cpp:"}, Words{"--latency", "a.cpp:3"}, Words{"--region", ""}})
        EXPECT_EQ(run(Words{fulcrum_path(), "causal"} + wrong + Words{"--", "true"}).status, 125);
}

TEST(Causal, ScriptWithAForkingServerAndItsLoad) {
    const Words script = {"sh", "-c", R"("$0" server 0 30 "$1" & "$0" load 60 0 "$1"; wait)", build_steady(unmarked),
                          fresh_path("socket")};
    const Profiled run = profile(experiment({"--progress", "server::handle", "--by", "function"}), script);
    EXPECT_EQ(run.status, 0);
    EXPECT_EQ(run.report.point("server::handle").visits, 60);
    EXPECT_TRUE(is_large(run.report.gain("parse")));
}

TEST(Causal, OpenMpProgram) {
    REQUIRE_TWO_PROCESSORS();
    const Words program = {
        "env", "OMP_PROC_BIND=true", build_steady(unmarked, {"g++", "-O2", "-g", "-fopenmp"}), "parallel", "60", "30"};
    EXPECT_TRUE(is_large(
        profile(experiment({"--progress", "count_finished", "--function", "^parse$"}), program).report.gain("parse")));
}

TEST(Causal, RustProgram) {
    const Report report =
        profile(experiment({"--progress", "shorter", "--by", "function"}), {build("stages.rs", {"rustc", "-O", "-g"})})
            .report;
    EXPECT_EQ(report.point("shorter").visits, 60);
    EXPECT_TRUE(is_large(report.gain("stages::longer")));
}

TEST(Causal, FortranProgram) {
    const Report report =
        profile(experiment({"--progress", "diffuse"}), {build("stages.f90", {"gfortran", "-O2", "-g"})}).report;
    EXPECT_EQ(report.point("diffuse").visits, 300);
    EXPECT_TRUE(mentions(report.gains.at(0).function, "advect"));
}

}  // namespace
}  // namespace fulcrum::testing
