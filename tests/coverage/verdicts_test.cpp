// What ran is reported as run, exactly as often, and what did not as missed.
#include <fmt/core.h>

#include <numeric>
#include <sstream>

#include "support/covering.h"
#include "support/expect.h"
#include "support/processor.h"
#include "support/profiling.h"
#include "support/random_program.h"

namespace fulcrum::testing {
namespace {

constexpr const char* subject = "partly_run.cpp";

std::multiset<uint64_t> ways_at(const CoverageReport& report, const std::string& mark) {
    const auto found = report.branches.find({source_path(subject), line_marked(subject, mark)});
    return found != report.branches.end() ? found->second : std::multiset<uint64_t>();
}

class Builds : public ::testing::TestWithParam<Words> {
protected:
    static Path program() { return build(subject, GetParam()); }
};

TEST_P(Builds, LinesBranchesAndFunctions) {
    const Covered covered = cover({"--counts"}, {program(), "flow"});
    EXPECT_EQ(covered.out, must({program(), "flow"}));
    EXPECT_EQ(covered.warnings, "");
    for (const auto& [mark, runs] : std::map<std::string, uint64_t>{{"quarter", 3},
                                                                    {"both ways", 12},
                                                                    {"inlined", 2},
                                                                    {"inlined, missed", 0},
                                                                    {"one instance", 1},
                                                                    {"every instance", 2},
                                                                    {"after throw", 0},
                                                                    {"caught", 1},
                                                                    {"before crash", 0}})
        EXPECT_EQ(covered.at(subject, mark), runs) << mark;
    EXPECT_EQ(ways_at(covered, "both ways"), (std::multiset<uint64_t>{3, 9}));
    const std::multiset<uint64_t> one_way = ways_at(covered, "one way");
    EXPECT_EQ(one_way.count(0) * 2, one_way.size());
    EXPECT_EQ(std::reduce(one_way.begin(), one_way.end()), 12);
    EXPECT_EQ(covered.calls("t::chooses"), 12);
    EXPECT_EQ(covered.calls("t::inlined"), 2);
    EXPECT_EQ(covered.calls("t::never_called"), 0);
    for (const char* mark : {"excluded line", "excluded section"})
        EXPECT_EQ(covered.at(subject, mark), std::nullopt) << mark;
    EXPECT_EQ(covered.at(subject, "excluded branch"), 1);
    EXPECT_TRUE(ways_at(covered, "excluded branch").empty());
    if (GetParam()[1] != "-O0") {
        EXPECT_EQ(covered.at(subject, "removed"), std::nullopt);
    }
    for (const auto& [place, count] : covered.lines) ASSERT_FALSE(place.first.starts_with("/usr/")) << place.first;
}

TEST_P(Builds, SurvivesTheProgram) {
    const Covered crashed = cover({}, {program(), "crashes"});
    EXPECT_EQ(crashed.status, 128 + SIGSEGV);
    EXPECT_EQ(crashed.at(subject, "before crash"), 1);
    EXPECT_EQ(crashed.at(subject, "crash"), 1);
    EXPECT_EQ(crashed.at(subject, "after crash"), 0);
    const Covered killed = cover({}, {program(), "is_killed"});
    EXPECT_EQ(killed.at(subject, "kill"), 1);
    EXPECT_EQ(killed.at(subject, "after kill"), 0);
}

TEST_P(Builds, ThreadsForksAndExecs) {
    EXPECT_EQ(cover({"--counts"}, {program(), "threads"}).at(subject, "in threads"), 200'000);
    EXPECT_EQ(cover({}, {program(), "threads"}).at(subject, "in threads"), 1);
    const Covered family = cover({"--counts"}, {program(), "children", program()});
    EXPECT_EQ(family.calls("t::in_child"), 3);
    EXPECT_EQ(family.calls("main"), 2);
    EXPECT_EQ(family.calls("t::chooses"), 12);
    EXPECT_EQ(cover({}, {program(), "has_timer"}).at(subject, "in timer"), 1);
}

TEST_P(Builds, FirstHitPutsTheCodeBackAndLeavesItWritable) {
    EXPECT_EQ(cover({}, {program(), "patches_itself"}).out, must({program(), "patches_itself"}));
}

INSTANTIATE_TEST_SUITE_P(Coverage, Builds, ::testing::ValuesIn(usual_builds()));

class RandomCode : public ::testing::TestWithParam<Words> {};

TEST_P(RandomCode, CountsWhatItCountsItself) {
    const Path source = fresh_path("random.c");
    const Path program = fresh_path("random");
    const std::string text = RandomProgram(GetParam(), true).text();
    write_file(source, text);
    must(GetParam() + Words{"-g", "-w", source, "-o", program});
    const std::string alone = must({program});
    const Covered counted = cover({"--counts"}, {program});
    const Covered once = cover({}, {program});
    ASSERT_EQ(counted.out, alone);
    ASSERT_EQ(once.out, alone);
    EXPECT_EQ(once.totals.values, counted.totals.values);

    std::istringstream output(alone);
    unsigned unmeasured = 0;
    for (unsigned i = 0; i < RandomProgram::functions; ++i) {
        uint64_t calls = 0;
        output >> calls;
        const std::optional<uint64_t> found = counted.calls(fmt::format("f{}", i));
        EXPECT_EQ(found.value_or(calls), calls) << "f" << i;
        unmeasured += found ? 0 : 1;
    }
    EXPECT_LE(unmeasured, RandomProgram::functions / 30) << counted.warnings;

    // An optimiser copies, merges and moves lines, so that only what ran is sure to show as run.
    const bool is_exact = GetParam()[1] == "-O0";
    std::istringstream lines(text);
    unsigned checked = 0;
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
        const auto found = counted.lines.find({source, number});
        if (!line.starts_with("++runs") || found == counted.lines.end()) continue;
        const size_t at = std::min(alone.find(fmt::format(" {}=", number)), alone.find(fmt::format("\n{}=", number)));
        const uint64_t runs = at != std::string::npos ? std::stoul(alone.substr(alone.find('=', at) + 1)) : 0;
        EXPECT_TRUE(is_exact ? found->second == runs : found->second != 0 || runs == 0)
            << number << ": " << found->second << ", not " << runs;
        ++checked;
    }
    EXPECT_GT(checked, 100);
}

INSTANTIATE_TEST_SUITE_P(Coverage, RandomCode,
                         ::testing::Values(Words{"gcc", "-O0"}, Words{"gcc", "-O2"}, Words{"gcc", "-Os"},
                                           Words{"clang", "-O0"}, Words{"clang", "-O2"}, Words{"clang", "-Os"},
                                           Words{"gcc", "-O3", "-fno-pie", "-no-pie"},
                                           Words{"gcc", "-O0", guarded_code, "-fno-plt"},
                                           Words{"clang", "-O0", "-fstack-protector-all"}));

TEST(Coverage, BranchCountsAreGcovs) {
    const Path folder = fresh_path("gcov");
    std::filesystem::create_directory(folder);
    const Path source = folder / "random.c";
    write_file(source, RandomProgram({"branches"}, true).text());
    must({"gcc", "-g", "-w", source, "-o", folder / "plain"});
    must({"gcc", "--coverage", "-w", source, "-o", folder / "counting"});
    must({folder / "counting"});
    const CoverageReport truth = gcov_report(folder, folder);
    const Covered covered = cover({"--counts"}, {folder / "plain"});
    std::istringstream lines(contents(source));
    unsigned checked = 0;
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
        // To gcov, a switch or a computed goto is one branch with many ways.
        const bool is_plain = line.find("switch") == std::string::npos && line.find("goto") == std::string::npos;
        if (!is_plain || !truth.branches.contains({source, number}) || !covered.lines.contains({source, number}))
            continue;
        EXPECT_EQ(covered.branches.at({source, number}), truth.branches.at({source, number})) << number << ": " << line;
        ++checked;
    }
    EXPECT_GT(checked, 100);
}

TEST(Coverage, ProbesComeOutWhileThreadsRunThem) {
    const Path source = fresh_path("racing.c");
    const Path program = fresh_path("racing");
    write_file(source, "#include <pthread.h>\n#define main once\n" + RandomProgram({"racing"}).text() +
                           "#undef main\nvoid* all(void* unused) { once(); return 0; }\n"
                           "int main(void) { pthread_t threads[8]; for (int i = 0; i < 8; ++i) pthread_create(threads "
                           "+ i, 0, all, 0);\n"
                           "for (int i = 0; i < 8; ++i) pthread_join(threads[i], 0); }\n");
    for (const char* level : {"-O0", "-O2"}) {
        must({"gcc", level, "-g", "-w", source, "-o", program});
        for (int i = 0; i < 10; ++i)
            ASSERT_EQ(run({fulcrum_path(), "coverage", "-o", "/dev/null", "--", program}).status, 0);
    }
}

TEST(Coverage, AwkwardShapesAreUnchanged) {
    const Path program = build("awkward_code.cpp", {"g++", "-O2"});
    const Covered counted = cover({"--counts"}, {program});
    EXPECT_EQ(counted.out, must({program}));
    EXPECT_EQ(cover({}, {program}).out, counted.out);
    for (const char* name : {"relative_operand", "loops_to_entry", "branches_into_prologue", "calls_at_once",
                             "landing_mark", "reads_red_zone", "jump_table"})
        EXPECT_EQ(counted.calls(name), 10) << name;
    EXPECT_EQ(counted.calls("holds_data"), std::nullopt);
    EXPECT_TRUE(mentions(counted.warnings, "neither run nor missed"));
}

TEST(Coverage, EveryInstructionCanBeUnwoundFrom) {
    const Covered covered = cover({"--counts"}, {build("nesting.cpp", {"g++", "-O0", "-g"}), "single_steps"});
    EXPECT_EQ(covered.status, 0);
    EXPECT_EQ(std::stoi(covered.out), 0) << "backtraces that stopped short";
}

TEST(Coverage, InlinedCallWithNoNamedEntryCountsEachTime) {
    const Path program = build("hoisted.cpp", {"g++", "-O2", "-g", "-gno-inline-points", "-gno-statement-frontiers"});
    const Covered covered = cover({"--counts"}, {program});
    const Report counted = profile({"causal", "--progress", "step", "--progress", "mix"}, {program}).report;
    for (const auto& [name, calls] : {std::pair("step", 300), std::pair("mix", 700)}) {
        EXPECT_EQ(covered.calls(name), calls) << name;
        EXPECT_EQ(counted.point(name).visits, calls) << name;
    }
}

TEST(Coverage, LineThatIsOnlyAnInlinedCallCountsEachTime) {
    const Covered covered = cover({"--counts"}, {build("hoisted.cpp", {"clang++", "-O2", "-g", "-fno-unroll-loops"})});
    EXPECT_EQ(covered.at("hoisted.cpp", "only a call"), 700);
}

TEST(Coverage, RustAndFortran) {
    const Path rust = build("names.rs", {"rustc", "-g"});
    const Covered squeezed = cover({}, {rust, "brief"});
    EXPECT_EQ(squeezed.out, must({rust, "brief"}));
    EXPECT_TRUE(squeezed.ran("names::orchard::Press::squeeze"));
    EXPECT_EQ(cover({"--counts"}, {build("names.f90", {"gfortran", "-g"})}).calls("weather::advect"), 1);
}

}  // namespace
}  // namespace fulcrum::testing
