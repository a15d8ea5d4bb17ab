// Patched code computes what it did, and every call is counted.
#include <fmt/core.h>

#include <sstream>

#include "support/expect.h"
#include "support/processor.h"
#include "support/random_program.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

TEST(Patching, AwkwardShapes) {
    for (const char* layout : {"-pie", "-no-pie"}) {
        const Path program = build("awkward_code.cpp", {"g++", "-O2", layout});
        const Traced traced = trace({"--every-call"}, {program});
        EXPECT_EQ(traced.out, must({program}));
        for (const char* name :
             {"relative_operand", "loops_to_entry", "branches_into_prologue", "bare_return", "return_only_by_branch",
              "calls_at_once", "returns_right_after_call", "conditional_tail_call", "landing_mark", "uses_red_zone",
              "reads_red_zone", "jump_table", "with_cold_part"}) {
            EXPECT_EQ(traced.function(name)["calls"], 10) << name;
            EXPECT_EQ(traced.function(name)["timed_calls"], 10) << name;
            EXPECT_EQ(traced.function(name).list("callers").size(), 1) << name;
        }
        for (const Fields& caller : traced.function("helper").list("callers"))
            EXPECT_EQ(caller["calls"], caller.text("name") == "conditional_tail_call" ? 5 : 10) << caller.text("name");
        EXPECT_EQ(traced.function("helper")["calls"], 25);
        EXPECT_EQ(traced.function("sets_flags")["calls"], 100'010);
        EXPECT_EQ(trace({}, {program}).out, traced.out) << "while probes are being taken out";

        const std::string listed = must({fulcrum_path(), "trace", "--list", "--", program});
        for (const char* line :
             {"holds_data: the program reads its bytes", "computes_its_jump: it has a jump",
              "has_unknown_table: it has a jump", "restartable: it has an rseq", "has_no_room: there is no room"})
            EXPECT_TRUE(mentions(listed, line));
    }
}

class RandomPrograms : public ::testing::TestWithParam<Words> {};

TEST_P(RandomPrograms, CountTheSameCallsAsTheTrace) {
    const Path source = fresh_path("random.c");
    const Path program = fresh_path("random");
    write_file(source, RandomProgram(GetParam()).text());
    must(GetParam() + Words{"-w", source, "-o", program});
    const std::string alone = must({program});
    const Traced traced = trace({"--every-call", "--library-calls"}, {program});
    ASSERT_EQ(traced.out, alone);
    EXPECT_EQ(trace({}, {program}).out, alone) << "while probes are being taken out";

    std::map<std::string, Fields> rows;
    for (const Fields& row : traced.list("functions")) rows[row.text("name")] = row;
    std::istringstream counts(alone);
    unsigned untraced = 0;
    for (unsigned i = 0; i < RandomProgram::functions; ++i) {
        double calls = 0;
        counts >> calls;
        const std::string name = fmt::format("f{}", i);
        if (!rows.contains(name) && ++untraced != 0) continue;
        EXPECT_EQ(rows[name]["calls"], calls) << name;
        // A missed exit would show as a caller that the program does not have.
        for (const Fields& caller : rows[name].list("callers")) {
            const std::string from = caller.text("name");
            // clang makes these of instructions that recur, and a call can only be the last of them.
            if (from.starts_with("OUTLINED_FUNCTION_")) {
                EXPECT_LE(caller["calls"], rows.at(from)["calls"]) << name << " " << from;
            } else {
                EXPECT_TRUE(from == "main" || (i < 12 && std::stoul(from.substr(1)) > i)) << name << " " << from;
            }
        }
    }
    EXPECT_LE(untraced, RandomProgram::functions / 30) << traced.warnings();
}

INSTANTIATE_TEST_SUITE_P(
    Patching, RandomPrograms,
    ::testing::Values(Words{"gcc", "-O0"}, Words{"gcc", "-O2"}, Words{"gcc", "-Os"}, Words{"clang", "-O0"},
                      Words{"clang", "-O2"}, Words{"clang", "-Os"}, Words{"gcc", "-O3", "-fno-pie", "-no-pie"},
                      Words{"clang", "-O2", "-fno-pie", "-no-pie"}, Words{"gcc", "-O2", guarded_code, "-fno-plt"},
                      Words{"gcc", "-O2", "-fpatchable-function-entry=5"},
                      Words{"clang", "-O2", "-fpatchable-function-entry=7,2"}, Words{"gcc", "-O2", "-pg", other_gprof},
                      Words{"gcc", "-O2", "-fno-asynchronous-unwind-tables"}, Words{"gcc", "-O2", other_model},
                      Words{"clang", "-O2", "-fPIC", other_clang_code}));

TEST(Patching, EveryInstructionCanBeUnwoundFrom) {
    for (const char* level : {"-O0", "-Os"}) {
        const Traced traced =
            trace({"--every-call", "--library-calls"}, {build("nesting.cpp", {"g++", level, "-g"}), "single_steps"});
        EXPECT_EQ(traced.status, 0);
        EXPECT_EQ(std::stoi(traced.out), 0) << "backtraces that stopped short";
        EXPECT_GT(last_number(traced.out), 1000);
    }
}

TEST(Patching, ExcludedFunctionKeepsItsBytes) {
    const Words program = {build("nesting.cpp"), "own_code"};
    EXPECT_NE(trace({"--function", "dozes"}, program).out, must(program));
    EXPECT_EQ(trace({"--exclude-function", "t::tails"}, program).out, must(program));
}

TEST(Patching, ThinWrappersWithoutOptimisation) {
    const Path program = build_text("thin.c", R"(int count;
void leaf(void) { ++count; }
void middle(void) { leaf(); }
void inner(void) { middle(); }
void further(void) { inner(); }
void outer(void) { further(); }
int main(void) { for (int i = 0; i < 9; ++i) outer(); return count - 9; })",
                                    {"gcc", "-O0", "-g", unguarded_code});
    const Traced traced = trace({}, {program});
    EXPECT_EQ(traced.status, 0);
    for (const char* name : {"leaf", "middle", "inner", "further", "outer"})
        EXPECT_EQ(traced.function(name)["calls"], 9) << name;
    EXPECT_EQ(traced.function("leaf").text("callers/0/name"), "middle");
}

TEST(Patching, LibraryCallsThroughARegister) {
    const Path program = build_text("loop.c", R"(#include <unistd.h>
int main(int n, char** v) { long sum = 0; for (int i = 0; i < 37 * n; ++i) sum += getppid() + getuid(); return !sum; })",
                                    {hoisting_compiler, "-O2", "-fno-plt"});
    ASSERT_TRUE(mentions(must({"objdump", "--disassemble=main", program}), call_through_register));
    const Traced traced = trace({"--library-calls"}, {program});
    for (const char* name : {"getppid", "getuid"}) EXPECT_EQ(traced.function(name)["calls"], 37) << name;
}

TEST(Patching, RustAndFortran) {
    for (const char* level : {"0", "2"}) {
        const Path rust = build("names.rs", {"rustc", "-g", "-C", std::string("opt-level=") + level});
        const Traced squeezed = trace({"--library-calls"}, {rust, "brief"});
        EXPECT_EQ(squeezed.out, must({rust, "brief"}));
        EXPECT_EQ(squeezed.function("names::orchard::Press::squeeze").text("callers/0/name"), "names::main");

        const Path fortran = build("names.f90", {"gfortran", "-g", "-fno-inline", std::string("-O") + level});
        const Traced forecast = trace({"--module", "^names$|gfortran"}, {fortran});
        EXPECT_EQ(forecast.out, must({fortran}));
        EXPECT_EQ(forecast.function("weather::advect")["calls"], 1);
        EXPECT_GT(forecast.function("_gfortran_st_write")["calls"], 0);
    }
}

TEST(Patching, RealProgramsAreCoveredAndUnchanged) {
    const std::string query =
        "create table t(a, b); with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000) "
        "insert into t select i, printf('%x', i * 7919 % 1000) from n; create index k on t(b);"
        "select b, count(*), avg(a) from t where b like '%a%' group by b order by 2, 1 limit 20";
    const std::string script =
        "import json, re, decimal; print(re.sub(r'\\d+', lambda m: hex(int(m[0])), "
        "json.dumps({str(i): i ** 9 for i in range(200)})), decimal.Decimal(2).sqrt())";
    for (const auto& [module, command] : std::vector<std::pair<std::string, Words>>{
             {"libsqlite3", {"sqlite3", ":memory:", query}},
             {"python", {"/usr/bin/python3", "-c", script}},
             {"^fulcrum$", {fulcrum_path(), "report", source_path("../recordings/causal-format-1.fulcrum")}},
             {"libstdc", {fulcrum_path(), "report", source_path("../recordings/sample-format-1.fulcrum")}}}) {
        SCOPED_TRACE(module);
        const Result traced = run(Words{fulcrum_path(), "trace", "-o", fresh_path("run"), "--module", ".",
                                        "--every-call", "--library-calls", "--"} +
                                  command);
        EXPECT_EQ(traced.out, must(command));
        EXPECT_FALSE(mentions(traced.err, " 0 calls"));
        EXPECT_FALSE(mentions(traced.err, "lost"));

        std::istringstream lines(must({fulcrum_path(), "trace", "--list", "--module", module, "--", command[0]}));
        std::map<std::string, double> large;
        for (std::string line; std::getline(lines, line);) {
            if (line.starts_with("  ") && std::stoi(line.substr(9)) >= 32) ++large[line.substr(2, 7)];
        }
        EXPECT_GT(large["traced "], 1000);
        EXPECT_LT(large["skipped"], large["traced "] / 100);
    }
}

}  // namespace
}  // namespace fulcrum::testing
