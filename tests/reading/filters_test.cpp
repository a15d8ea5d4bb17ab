// --from, --to, --thread and --process, and the tables as CSV.
#include "reading/recordings.h"

namespace fulcrum::testing {
namespace {

TEST(Filters, ThreadsAreChosenByNameOrId) {
    const Path& recording = sampled_relay().recording;
    const Report second = report({recording, "--thread", "second"});
    ASSERT_EQ(second.threads.size(), 1);
    EXPECT_FALSE(second.has_function("early_step"));
    EXPECT_EQ(second.function("late_step").total, sampled_relay().report.function("late_step").total);

    const Fields first = trace_report({recording}).find("threads", "name", "first");
    EXPECT_EQ(report({recording, "--thread", first.text("tid"), "--thread", "second"}).threads.size(), 2);
    EXPECT_EQ(report({recording, "--process", first.text("pid")}).threads.size(), 3);
    EXPECT_EQ(report({recording, "--process", "relay"}).threads.size(), 3);
}

TEST(Filters, TwoSidesOfAMomentAddUpToTheWhole) {
    const Traced& whole = traced_relay();
    const std::string moment = whole.text("marks/0/first_seconds");
    const TraceReport before = trace_report({whole.recording, "--to", moment});
    const TraceReport after = trace_report({whole.recording, "--from", moment});
    EXPECT_EQ(before.function("early_step")["calls"], 10);
    EXPECT_FALSE(before.has_function("late_step"));
    EXPECT_EQ(after.function("late_step")["calls"], 10);
    EXPECT_EQ(before["calls"] + after["calls"], whole["calls"]);
    EXPECT_NEAR(before.function("main")["total_seconds"] + after.function("main")["total_seconds"],
                whole.function("main")["total_seconds"], 1e-3);
    const auto sampled = [](const Fields& report) {
        return report.find("sampled/threads", "name", "second")["self_seconds"];
    };
    EXPECT_NEAR(sampled(before) + sampled(after), sampled(whole), 1e-6);
    EXPECT_EQ(before.list("counters").size(), 0);
    EXPECT_LT(after["seconds"], whole["seconds"] - 0.25);
}

TEST(Filters, WaitIsStillBlamedOnAThreadThatIsLeftOut) {
    const Traced& whole = traced_relay();
    const TraceReport second = trace_report({whole.recording, "--thread", "second"});
    const Fields lock = second.find("locks", "name", "baton");
    EXPECT_EQ(second.list("threads").size(), 1);
    EXPECT_EQ(lock["uses"], 1);
    EXPECT_EQ(lock["wait_seconds"], whole.find("locks", "name", "baton")["wait_seconds"]);
    EXPECT_EQ(lock["wakes/0/from_tid"], whole.find("threads", "name", "first")["tid"]);
    EXPECT_EQ(trace_report({whole.recording, "--thread", "first"}).find("locks", "name", "baton")["waits"], 0);
}

TEST(Filters, WindowKeepsOnlyItsOwnExperiments) {
    const Report part = report({stored_causal(), "--to", "1.5"});
    EXPECT_GT(part.gain("longer", 50).experiments, 0);
    EXPECT_LT(part.gain("longer", 50).experiments, report({stored_causal()}).gain("longer", 50).experiments);
    EXPECT_TRUE(mentions(part.warnings, "between --from and --to"));
}

TEST(Filters, OneThatPassesNothingIsRefused) {
    const auto refused = [](const Words& options, int status, const std::string& cause) {
        const Result result = command(Words{"report", sampled_relay().recording} + options);
        EXPECT_EQ(result.status, status);
        EXPECT_TRUE(mentions(result.err, cause));
    };
    refused({"--thread", "third"}, 1, "(second)");
    refused({"--process", "1"}, 1, "(relay)");
    refused({"--from", "900"}, 1, "the recording runs from");
    refused({"--from", "2", "--to", "1"}, 2, "later than");
    refused({"--from", "soon"}, 2, "in seconds");
    refused({"--csv", "--table", "locks"}, 1, "functions, functions.callers, heap");
}

TEST(Csv, TablesAreReadBackByAnotherProgram) {
    const auto import = [](const Path& recording, const std::string& table, const std::string& select) {
        write_file(scratch() / "table.csv", must({fulcrum_path(), "report", recording, "--csv", "--table", table}));
        return must({"sqlite3", ":memory:", ".import --csv table.csv t", select});
    };
    EXPECT_EQ(import(traced_relay().recording, "functions", "SELECT calls FROM t WHERE name = 'late_step'"), "10\n");
    EXPECT_EQ(import(traced_relay().recording, "locks.wakes", "SELECT waits FROM t WHERE of_name = 'baton'"), "1\n");
    EXPECT_EQ(std::stod(import(stored_causal(), "causal.curve",
                               "SELECT gain FROM t WHERE of_function = 'longer' AND speedup = '50'")),
              report({stored_causal()}).gain("longer", 50).gain);
}

}  // namespace
}  // namespace fulcrum::testing
