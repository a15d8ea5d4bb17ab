#include "causal/contrast.h"

namespace fulcrum::testing {
namespace {

constexpr const char* source = "two_stages.cpp";

std::string line_of(const std::string& mark) {
    return std::string(source) + ":" + std::to_string(line_marked(source, mark));
}

// `longer` takes 24 ms, and `shorter` 1.2.
Words stages(const std::string& arrangement, const std::string& rounds, const Words& compiler = {"g++", "-O2", "-g"}) {
    return {build_steady(source, compiler), arrangement, rounds, "4", "0.3"};
}

// One thread, with rounds of 6 ms of which `longer` has 98%.
Words in_turn(const std::string& rounds, const Words& compiler = {"g++", "-O2", "-g"}) {
    return {build_steady(source, compiler), "in_turn", rounds, "1", "0.03"};
}

class SideBySide : public ::testing::TestWithParam<const char*> {};

TEST_P(SideBySide, OnlyTheLongerStageMatters) {
    REQUIRE_TWO_PROCESSORS();
    const Words options = experiment({"--line", line_of("longer"), "--line", line_of("shorter")});
    const Report report = profile(options, stages(GetParam(), "120")).report;
    ASSERT_EQ(report.gains.size(), 2);
    EXPECT_EQ(report.gains[0].function, "longer");
    EXPECT_EQ(report.gains[0].line, line_marked(source, "longer"));
    EXPECT_EQ(report.gains[0].point, "round");
    EXPECT_EQ(report.gains[0].kind, "throughput");
    EXPECT_TRUE(is_large(report.gain("longer")));
    EXPECT_TRUE(is_small(report.gain("shorter")));
    EXPECT_LT(report.gain("longer").low, report.gain("longer").gain);
    EXPECT_GT(report.gain("longer").high, report.gain("longer").gain);
}

INSTANTIATE_TEST_SUITE_P(Causal, SideBySide, ::testing::Values("barrier", "spin", "processes"),
                         [](const auto& test) { return test.param; });

class InTurn : public ::testing::TestWithParam<Words> {};

TEST_P(InTurn, ChoosesItsOwnTargets) {
    EXPECT_TRUE(is_large(profile(experiment(), in_turn("150", GetParam())).report.gain("longer")));
}

INSTANTIATE_TEST_SUITE_P(Causal, InTurn,
                         ::testing::Values(Words{"g++", "-O0", "-g"}, Words{"clang++", "-O2", "-g"},
                                           Words{"g++", "-O2", "-g", "-DUSE_COZ"}));

TEST(Causal, CurveFollowsTheSpeedUpsAskedFor) {
    const Report report = profile({"causal", "--function", "^longer$", "--speedups", "5,100"}, in_turn("200")).report;
    ASSERT_EQ(report.gains.size(), 2);
    EXPECT_TRUE(is_small(report.gain("longer", 5)));
    EXPECT_TRUE(is_large(report.gain("longer", 100)));
    EXPECT_EQ(report.gains[0].line, line_marked(source, "longer") - 1)
        << "by function, the line is the function's first";
}

TEST(Causal, TimeInLibrariesCountsForTheLineThatCalledThem) {
    for (const char* level : {"-O0", "-O2"}) {
        const Report report =
            profile({"causal"}, {build(source, {"g++", level, "-g"}), "libraries", level[2] == '0' ? "50" : "400"})
                .report;
        ASSERT_FALSE(report.gains.empty());
        // A stray sample may fall in one of its callers.
        for (const Gain& gain : report.gains)
            EXPECT_TRUE(mentions("in_libraries run_case main", gain.function)) << gain.function;
        const auto has_line = [&](const char* mark) {
            return std::ranges::count(report.gains, line_marked(source, mark), &Gain::line) != 0;
        };
        EXPECT_TRUE(has_line("accumulate"));
        EXPECT_TRUE(has_line("memchr"));
    }
}

TEST(Causal, NamingLibraryCodeTakesNothingFromItsCaller) {
    const Words options = experiment({"--function", "^in_libraries$", "--function", "accumulate"});
    const Report report = profile(options, {build(source, {"g++", "-O0", "-g"}), "libraries", "80"}).report;
    ASSERT_EQ(report.gains.size(), 2);
    EXPECT_TRUE(is_large(report.gain("in_libraries")));
    for (const Gain& gain : report.gains) EXPECT_GT(gain.processor_time, report.processor_time() / 2) << gain.function;
}

TEST(Causal, WorksByFunctionWithoutDebugInfo) {
    const Report report = profile(experiment(), in_turn("150", {"g++", "-O2"})).report;
    EXPECT_TRUE(is_large(report.gain("longer")));
    EXPECT_TRUE(mentions(report.warnings, "experiments there are by function"));
}

TEST(Causal, WorksWithoutPerfAndWithoutPrivilege) {
    const Words launcher = as_ordinary_user() + without_perf() + Words{install("user")};
    EXPECT_TRUE(
        is_large(profile(experiment({"--function", "longer"}), in_turn("200"), launcher).report.gain("longer")));
}

TEST(Causal, WholeRunsAreMeasuredWhenThereIsNoProgressPoint) {
    const Profiled run = profile(experiment({"--runs", "6", "--function", "longer"}),
                                 in_turn("50", {"g++", "-O2", "-g", "-DNO_PROGRESS"}));
    EXPECT_EQ(std::ranges::count(run.out, '\n'), 6);
    EXPECT_EQ(run.report.gain("longer").kind, "end_to_end");
    EXPECT_EQ(run.report.gain("longer").experiments, 3);
    EXPECT_TRUE(is_large(run.report.gain("longer")));
}

TEST(Causal, WholeRunsCanBeAskedForInSpiteOfAProgressPoint) {
    const Report report =
        profile({"causal", "--runs", "4", "--whole-runs", "--function", "longer"}, {build(source), "in_turn", "30"})
            .report;
    ASSERT_EQ(report.gains.size(), 1);
    EXPECT_EQ(report.gains[0].kind, "end_to_end");
    EXPECT_EQ(report.gains[0].experiments, 2);
}

TEST(Causal, EveryRunReadsItsInputFromTheStart) {
    write_file(scratch() / "input", "line\n");
    EXPECT_EQ(
        must({"sh", "-c", R"("$0" causal --runs 3 -o "$1" -- cat <input)", fulcrum_path(), fresh_path("run.fulcrum")}),
        "line\nline\nline\n");
}

TEST(Causal, RecordingsOfOneBuildAddUpAndOthersAreRefused) {
    const Path program = fresh_path("rebuilt");
    const auto record = [&](const char* level) {
        std::filesystem::copy(build(source, {"g++", level, "-g"}), program,
                              std::filesystem::copy_options::overwrite_existing);
        return profile({"causal", "--function", "longer", "--speedups", "50"}, {program, "in_turn", "80"});
    };
    const Profiled first = record("-O2");
    const Profiled again = record("-O2");
    ASSERT_GT(first.report.gain("longer").experiments, 0);
    EXPECT_EQ(report({first.recording, again.recording}).gain("longer").experiments,
              first.report.gain("longer").experiments + again.report.gain("longer").experiments);
    const Profiled renamed = profile({"causal"}, {build(source, {"g++", "-O0", "-g"}), "in_turn", "20"});
    for (const Path& other : {record("-O0").recording, renamed.recording})
        EXPECT_TRUE(mentions(run({fulcrum_path(), "report", first.recording, other}).err, "different builds"));
}

TEST(Causal, StatusLineShowsTheBestAnswer) {
    const std::string record = "'" + fulcrum_path().string() +
                               "' causal --function longer --speedups 90 -o /dev/null -- '" +
                               build_steady(source).string() + "' in_turn 400 1 0.03";
    EXPECT_TRUE(mentions(must({"env", "TERM=xterm", "script", "-qec", record, "/dev/null"}), "best longer: "));
}

TEST(Causal, EmptyAnswerComesWithItsCause) {
    const Profiled no_point =
        profile({"causal"}, {build(source, {"g++", "-O2", "-g", "-DNO_PROGRESS"}), "in_turn", "20"});
    EXPECT_TRUE(mentions(no_point.err, "No progress point was reached"));
    EXPECT_TRUE(mentions(no_point.err, "--runs"));
    EXPECT_GT(no_point.report.share("longer"), 0.4);

    EXPECT_TRUE(mentions(profile({"causal"}, {build(source), "in_turn", "1"}).report.warnings, "too short"));

    const std::string misspelt =
        profile({"causal", "--line", "absent.cpp:3"}, {build(source), "in_turn", "80"}).report.warnings;
    EXPECT_TRUE(mentions(misspelt, "No sample counted for --line absent.cpp:3"));
    EXPECT_FALSE(mentions(misspelt, "too short"));

    const std::string sealed =
        profile({"causal"}, {build(source, {"g++", "-O2", "-g", "-static"}), "in_turn", "20"}).report.warnings;
    EXPECT_TRUE(mentions(sealed, "statically linked"));
    EXPECT_FALSE(mentions(sealed, "FULCRUM_PROGRESS"));
}

TEST(Causal, WarnsOfTimeThatAHypervisorTook) {
    REQUIRE_NAMESPACES();
    const Path totals = fresh_path("stat");
    write_file(totals, "cpu0 0 0 0 0 0 0 0 0\n");
    const Words faked = {"unshare", "-Urm", "sh", "-c", R"(mount --bind "$0" /proc/stat && exec "$@")", totals};
    const Words program = {"sh", "-c", R"("$1" in_turn 300; echo cpu0 300 0 0 0 0 0 0 100 > "$0")", totals,
                           build(source)};
    EXPECT_TRUE(mentions(profile({"causal"}, program, faked + Words{fulcrum_path()}).report.warnings, "took 25%"));
}

// Long enough for some hundreds of batches.
std::string example_seconds() { return is_emulated() ? "15" : "3"; }

TEST(Causal, ExampleHasRowsForItsHottestFunctionAndForItsBottleneck) {
    const Report report =
        profile({"causal", "--by", "function"}, {build_folder() / "examples/log-digest", example_seconds()}).report;
    EXPECT_EQ(report.functions.at(0).name, "checksum");
    for (const char* name : {"checksum", "bill_customers"}) EXPECT_EQ(report.gain(name, 50).point, "batch");
}

// As it is, its gain is small enough for other load to hide. Many more customers make billing nearly all of a batch.
TEST(Causal, ExampleGainsFromFasterBillingAndNotFromTheChecksum) {
    const Path root = source_path("../..");
    const std::string text =
        must({"sed", "-E", "s/(customer_count =) [0-9]+/\\1 14000/; s/(requests_per_batch =) [0-9]+/\\1 1000/",
              root / "examples/log_digest.cpp"});
    const Path example = build_text("digest.cpp", text, {"g++", "-std=c++20", "-O2", "-g", "-I", root / "include"});
    const Report report = profile(experiment({"--function", "^bill_customers$", "--function", "^checksum$"}),
                                  {example, example_seconds()})
                              .report;
    // Its threads do not keep to processors of their own, so other load can halve the gain.
    EXPECT_GT(report.gain("bill_customers").gain, between_gains / 2);
    EXPECT_LT(report.gain("checksum").gain, between_gains / 2);
}

TEST(Causal, HeaderCompilesCleanlyInOldCAndDoesNothingAlone) {
    write_file(scratch() / "old.c",
               "#include <fulcrum.h>\n#include <dlfcn.h>\nint main(void) { if (!dlerror()) FULCRUM_PROGRESS; else "
               "return 2; FULCRUM_BEGIN(\"a\"); FULCRUM_END_ID(\"a\", 1); return dlerror() != 0; }\n");
    const Path include = source_path("../../include");
    for (const Words& compiler : {Words{"gcc", "-std=c89"}, Words{"clang", "-std=c99"},
                                  Words{"g++", "-xc++", "-std=c++98"}, Words{"gcc", "-DFULCRUM_DISABLE"}}) {
        must(compiler + Words{"-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", include, "old.c", "-o", "old"});
        EXPECT_EQ(run({"./old"}).status, 0);
    }
}

}  // namespace
}  // namespace fulcrum::testing
