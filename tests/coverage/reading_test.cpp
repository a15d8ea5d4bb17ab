// Summing, merging, comparing, checking and exporting coverage.
#include <fmt/core.h>

#include "support/covering.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

// A project of one source, which is built where it stands.
class Project {
public:
    explicit Project(const std::string& text, const std::string& name = "main.c") : source_(folder_ / name) {
        std::filesystem::create_directory(folder_);
        edit(text);
    }

    void edit(const std::string& text) const {
        write_file(source_, text);
        must({"gcc", "-g", source_, "-o", program()});
    }

    const Path& source() const { return source_; }
    Path program() const { return folder_ / "program"; }
    Covered run_with(const Words& arguments, const Words& options = {}) const {
        return cover(options, Words{program()} + arguments);
    }

private:
    Path folder_ = fresh_path("project");
    Path source_;
};

constexpr const char* two_arms =
    "int sink;\n"
    "int main(int argc, char** argv) {\n"
    "    if (argc > 1) {\n"
    "        sink = 4;\n"
    "        sink = 5;\n"
    "    } else {\n"
    "        sink = 7;\n"
    "    }\n"
    "    return 0;\n"
    "}\n";

TEST(CoverageReading, RunsSumAndMerge) {
    const Project project(two_arms);
    const Covered with = project.run_with({"x"}, {"--counts"});
    const Covered without = project.run_with({}, {"--counts"});
    const CoverageReport sum = coverage_report({with.recording, without.recording});
    EXPECT_EQ(sum.lines.at({project.source(), 3}), 2);
    EXPECT_EQ(sum.totals["lines_covered"], sum.totals["lines_total"]);
    EXPECT_EQ(sum.totals["branches_covered"], 2);
    EXPECT_EQ(sum.totals["branches_total"], 2);

    const Path merged = fresh_path("merged.fulcrum");
    must({fulcrum_path(), "merge", with.recording, without.recording, "-o", merged});
    EXPECT_EQ(coverage_report({merged}).lines, sum.lines);
    EXPECT_EQ(coverage_report({merged}).branches, sum.branches);
    EXPECT_EQ(coverage_report({merged, with.recording}).totals.values, sum.totals.values);
    EXPECT_TRUE(mentions(coverage_report({merged, project.run_with({}).recording}).warnings, "Only some"));

    const Path folder = project.program().parent_path();
    write_file(folder / "CTestTestfile.cmake", "add_test(with ./program x)\nadd_test(without ./program)\n");
    const Covered suite = cover({"--counts"}, {"ctest", "--test-dir", folder, "-j2"});
    EXPECT_EQ(suite.lines, sum.lines);
    EXPECT_EQ(suite.warnings, "");
}

TEST(CoverageReading, ReportAndItsLimit) {
    const Path recording = Project(two_arms).run_with({}).recording;
    const std::string text = must({fulcrum_path(), "report", recording});
    for (const char* part : {"71.4% of 7 lines", "main.c: 4-5\n", "only one way\n  main.c: 3\n"})
        EXPECT_TRUE(mentions(text, part));
    EXPECT_EQ(run({fulcrum_path(), "report", recording, "--fail-under", "71.4%"}).status, 0);
    const Result failed = run({fulcrum_path(), "report", recording, "--fail-under", "71.5"});
    EXPECT_EQ(failed.status, 1);
    EXPECT_TRUE(mentions(failed.err, "under the limit"));
    EXPECT_EQ(run({fulcrum_path(), "report", cover({}, {"true"}).recording, "--fail-under", "1"}).status, 1);
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", recording, "--csv", "--table", "files.missed"}), ",4,5\n"));
}

TEST(CoverageReading, DiffFollowsEditsAndMoves) {
    const Project project(two_arms);
    const Path before = project.run_with({}).recording;
    std::string edited = std::string("// Two more\n// lines.\n") + two_arms;
    edited.insert(edited.find("    return"), "    sink = 11;\n");
    const Path moved = Project(edited).run_with({"x"}).recording;
    const std::string text = must({fulcrum_path(), "diff", before, moved});
    EXPECT_TRUE(mentions(text, "Newly missed\n  main.c: 9\n"));
    EXPECT_TRUE(mentions(text, "Newly covered\n  main.c: 6-7, 11\n"));
    EXPECT_EQ(fields_of(must({fulcrum_path(), "diff", "--json", before, moved}))["newly_missed/0/line"], 9);

    project.edit(edited);
    EXPECT_TRUE(
        mentions(coverage_report({before, project.run_with({}).recording}).warnings, "changed between the recordings"));
}

TEST(CoverageReading, SourcesAsPeopleSaveThem) {
    std::string text = two_arms;
    text.insert(text.find("sink = 4;") + 9, " /* LCOV_EXCL_LINE caf\xe9 */");
    std::string saved = "\xef\xbb\xbf";
    for (const char letter : text) saved += letter == '\n' ? "\r\n" : std::string(1, letter);
    for (const std::string& form : {text, saved}) EXPECT_EQ(Project(form).run_with({}).totals["lines_total"], 6);
    EXPECT_TRUE(mentions(Project(std::string("// LCOV_EXCL_START\n") + two_arms).run_with({}).warnings,
                         "main.c:1 starts an exclusion"));

    const Project gone(two_arms);
    std::filesystem::remove(gone.source());
    EXPECT_TRUE(mentions(gone.run_with({}).warnings, "could not be read"));
}

TEST(CoverageReading, LcovHasEachLineWithItsCount) {
    const Path recording = Project(two_arms).run_with({}, {"--counts"}).recording;
    EXPECT_TRUE(mentions(must({fulcrum_path(), "export", recording, "--format", "lcov", "-o", "-"}),
                         "DA:2,1\nDA:3,1\nDA:4,0\nDA:5,0\nDA:7,1\nDA:9,1\nDA:10,1\nLF:7\nLH:5\n"));
}

// lcov 2 refuses a function that never ran if a line that it spans did, unless gcc's mark of a lambda is in its name.
TEST(CoverageReading, LcovMarksALambdaThatNeverRan) {
    for (const char* compiler : {"g++", "clang++"}) {
        const Path program = build_text(
            "main.cpp", "int main(int n, char**) {\nauto never = [] { return 1; };\nreturn n > 5 ? never() : 0;\n}\n",
            {compiler, "-g"});
        const std::string info =
            must({fulcrum_path(), "export", cover({}, {program}).recording, "--format", "lcov", "-o", "-"});
        const size_t unrun = info.find("FNDA:0,");
        ASSERT_NE(unrun, std::string::npos) << info;
        EXPECT_TRUE(mentions(info.substr(unrun, info.find('\n', unrun) - unrun), "{lambda("));
    }
}

TEST(CoverageReading, GenhtmlAndXmllintReadTheExports) {
    const Covered covered = cover({"--counts"}, {build("partly_run.cpp", {"g++", "-O0", "-g"}), "flow"});
    const Path info = fresh_path("coverage.info");
    must({fulcrum_path(), "export", covered.recording, "--format", "lcov", "-o", info});
    const Result html = run({"genhtml", "--branch-coverage", info, "-o", fresh_path("html")});
    EXPECT_EQ(html.status, 0);
    EXPECT_EQ(html.err, "");
    for (const std::string kind : {"lines", "functions", "branches"})
        EXPECT_TRUE(mentions(html.out, fmt::format("({} of {} {})", covered.totals[kind + "_covered"],
                                                   covered.totals[kind + "_total"], kind)));

    const std::string odd_name = "<a&\"b'>.c";
    const Path xml = fresh_path("coverage.xml");
    must({fulcrum_path(), "export", Project(two_arms, odd_name).run_with({}).recording, "--format", "cobertura", "-o",
          xml});
    const auto query = [&](const std::string& path) { return must({"xmllint", "--xpath", path, xml}); };
    EXPECT_TRUE(mentions(query("string(//class/@filename)"), odd_name));
    EXPECT_EQ(std::stoi(query("count(//class/lines/line[@hits=0])")), 2);
    EXPECT_TRUE(mentions(query("string(//class/lines/line[@number=3]/@condition-coverage)"), "50% (1/2)"));
    EXPECT_TRUE(
        mentions(run({fulcrum_path(), "export", covered.recording, "--format", "pprof", "-o", xml}).err, "Use lcov"));
}

TEST(CoverageReading, StoredRecordingOpens) {
    const CoverageReport stored = coverage_report({source_path("../recordings/coverage-format-1.fulcrum")});
    EXPECT_EQ(stored.calls("t::chooses"), 12);
    EXPECT_EQ(stored.calls("t::never_called"), 0);
    EXPECT_EQ(stored.warnings, "");
}

}  // namespace
}  // namespace fulcrum::testing
