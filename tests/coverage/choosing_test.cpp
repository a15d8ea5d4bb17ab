// Which modules, sources and times are covered.
#include "support/covering.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

Path chosen_from() { return build("partly_run.cpp"); }

TEST(CoverageChoice, LibrariesFromDlopen) {
    const Words program = {chosen_from(), "loads", build("plugin.cpp", {"g++", "-O2", "-g", "-shared", "-fPIC"})};
    const Covered both = cover({"--counts"}, program);
    EXPECT_EQ(both.calls("enter"), 3);
    EXPECT_EQ(both.calls("main"), 1);
    EXPECT_EQ(cover({"--exclude-module", "plugin"}, program).calls("enter"), std::nullopt);
    const Covered library = cover({"--module", "plugin"}, program);
    EXPECT_TRUE(library.ran("plugin_work"));
    EXPECT_EQ(library.calls("main"), std::nullopt);
}

TEST(CoverageChoice, ByPathAndName) {
    const Words program = {chosen_from(), "flow"};
    const auto has_file = [](const CoverageReport& report, const std::string& part) {
        return std::ranges::any_of(report.lines, [&](const auto& line) { return mentions(line.first.first, part); });
    };
    const Covered all = cover({"--system-headers"}, program);
    EXPECT_TRUE(has_file(all, "/c++/"));
    for (const CoverageReport& own : {CoverageReport(cover({"--system-headers", "--file", "partly"}, program)),
                                      coverage_report({all.recording, "--exclude-file", "^/usr/"})}) {
        EXPECT_TRUE(has_file(own, "partly_run.cpp"));
        EXPECT_FALSE(has_file(own, "/c++/"));
    }
    EXPECT_EQ(cover({"--exclude-function", "chooses"}, program).at("partly_run.cpp", "quarter"), std::nullopt);
    EXPECT_TRUE(
        mentions(cover({"--exclude-file", "nowhere"}, program).warnings, "--exclude-file nowhere matched no source"));
    EXPECT_TRUE(mentions(run({fulcrum_path(), "report", all.recording, "--file", "nowhere"}).err, "matches no source"));
    EXPECT_TRUE(mentions(run({fulcrum_path(), "report", all.recording, "--from", "1"}).err, "has no times"));
    EXPECT_EQ(run({fulcrum_path(), "coverage", "--file", "(", "--", "true"}).status, 125);
}

TEST(CoverageChoice, WhatTheDebugInfoAllows) {
    const Covered symbols = cover({}, {build("partly_run.cpp", {"g++", "-O0"}), "flow"});
    EXPECT_TRUE(symbols.ran("t::chooses"));
    EXPECT_EQ(symbols.calls("t::never_called"), 0);
    EXPECT_TRUE(symbols.lines.empty());
    EXPECT_TRUE(mentions(symbols.warnings, "no line tables"));
    EXPECT_TRUE(mentions(run({fulcrum_path(), "export", symbols.recording, "--format", "lcov", "-o", "-"}).err,
                         "Build with -g"));

    for (const Words& compiler :
         {Words{"clang++", "-O1", "-gline-tables-only"}, Words{"g++", "-O2", "-g", "-gsplit-dwarf"},
          Words{"g++", "-O1", "-gdwarf-4", "-flto", "-ffunction-sections", "-Wl,--gc-sections"}}) {
        const Covered covered = cover({}, {build("partly_run.cpp", compiler), "flow"});
        EXPECT_EQ(covered.at("partly_run.cpp", "quarter"), 1) << compiler[2];
        EXPECT_EQ(covered.at("partly_run.cpp", "after throw").value_or(0), 0) << compiler[2];
        EXPECT_EQ(covered.calls("t::crashes"), 0) << compiler[2];
    }
}

TEST(CoverageChoice, EmptyAnswerSaysWhy) {
    EXPECT_TRUE(mentions(cover({}, {"/bin/sh", "-c", "true"}).warnings, "--module names them"));
    EXPECT_GT(cover({"--module", "^(da|ba)?sh$"}, {"/bin/sh", "-c", "true"}).totals["functions_covered"], 10);
    const Path stripped = fresh_path("stripped");
    must({"strip", chosen_from(), "-o", stripped});
    EXPECT_TRUE(mentions(cover({}, {stripped, "flow"}).warnings, "is stripped"));
    EXPECT_TRUE(
        mentions(cover({}, {build("plugin.cpp", {"g++", "-g", "-static", "-Wl,--defsym=main=getuid"})}).warnings,
                 "statically linked"));
}

TEST(CoverageChoice, DelayAndDuration) {
    const Covered middle = cover({"--delay", "0.8", "--duration", "0.4"}, {chosen_from(), "waits"});
    EXPECT_EQ(middle.calls("t::early"), 0);
    EXPECT_EQ(middle.calls("t::always"), 1);
    EXPECT_EQ(middle.calls("t::late"), 0);
    EXPECT_EQ(middle.status, 0);
}

TEST(CoverageChoice, AsAnOrdinaryUser) {
    EXPECT_TRUE(
        cover({}, {chosen_from(), "flow"}, as_ordinary_user() + Words{install("for anyone")}).ran("t::chooses"));
}

TEST(CoverageChoice, RealLibrariesAreUnchanged) {
    const Words query = {
        "sqlite3", ":memory:",
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000) select sum(i * i) from n"};
    const Covered covered = cover({"--module", "."}, query);
    EXPECT_EQ(covered.out, must(query));
    EXPECT_TRUE(covered.ran("sqlite3_step"));
    EXPECT_EQ(covered.calls("sqlite3_backup_step"), 0);
}

}  // namespace
}  // namespace fulcrum::testing
