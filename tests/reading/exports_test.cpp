// Each export is read back by a program that the project did not write. web/test has those that need Node.js.
#include <regex>
#include <set>

#include "reading/recordings.h"

namespace fulcrum::testing {
namespace {

namespace fs = std::filesystem;

ptrdiff_t count_of(const std::string& text, const std::string& pattern) {
    const std::regex wanted(pattern);
    return std::distance(std::sregex_iterator(text.begin(), text.end(), wanted), std::sregex_iterator());
}

std::string pprof(const Path& path, const Words& options) {
    return must(Words{"go", "tool", "pprof"} + options + Words{path});
}

// The cumulative column of a row of `pprof -top`.
double total_in(const std::string& top, const std::string& name) {
    std::smatch found;
    return std::regex_search(top, found, std::regex("([0-9.]+)[a-z]* +[0-9.]+% +" + name + "\n")) ? std::stod(found[1])
                                                                                                  : -1;
}

std::string decoded(const Path& perfetto) { return must({"sh", "-c", R"(protoc --decode_raw <"$0")", perfetto}); }

TEST(Exports, PprofHasTheReportsTimes) {
    const Path sampled = exported(sampled_relay().recording, "pprof");
    const Report& expected = sampled_relay().report;
    EXPECT_NEAR(total_in(pprof(sampled, {"-top", "-unit=ms"}), "early_step"),
                1000 * expected.function("early_step").total, 0.1);
    EXPECT_NEAR(total_in(pprof(sampled, {"-top", "-unit=ms", "-sample_index=wait"}), "main"),
                1000 * expected.function("main").wait, 0.1);
    EXPECT_EQ(total_in(pprof(sampled, {"-top", "-tagfocus=thread=second"}), "early_step"), -1);
    EXPECT_TRUE(
        mentions(pprof(sampled, {"-top", "-lines"}), "relay.cpp:" + std::to_string(line_marked("relay.cpp", "late"))));
    EXPECT_EQ(
        total_in(pprof(exported(traced_relay().recording, "pprof"), {"-top", "-sample_index=calls"}), "late_step"), 10);
}

TEST(Exports, PerfettoHasTracksSlicesFlowsCountersAndSamples) {
    const std::string packets = decoded(exported(traced_relay().recording, "perfetto"));
    const ptrdiff_t begins = count_of(packets, "\n    9: 1\n");
    EXPECT_GE(begins, traced_relay()["calls"] + 10);
    EXPECT_EQ(count_of(packets, "\n    9: 2\n"), begins);
    EXPECT_GT(count_of(packets, "\n    44: "), 10) << "ten laps, and the metrics";
    EXPECT_GE(count_of(packets, "\n    47: "), 1);
    EXPECT_EQ(count_of(packets, "\n    48: "), count_of(packets, "\n    47: "));
    // One for each period of processor time, give or take one for each stack.
    double periods = 0;
    for (const Fields& thread : traced_relay().list("sampled/threads")) periods += 397 * thread["self_seconds"];
    EXPECT_NEAR(static_cast<double>(count_of(packets, "\n  66 \\{")), periods, 20);
    for (const char* name :
         {"\"late_step\"", "\"second\"", "\"mutex baton\"", "\"laps\"", "\"handed over\"", "\"number\""})
        EXPECT_TRUE(mentions(packets, name));
    EXPECT_FALSE(mentions(decoded(exported(traced_relay().recording, "perfetto", {"--thread", "first"})), "late_step"));
}

TEST(Exports, PerfettoSlicesHaveCategories) {
    const std::string packets = decoded(exported(traced_relay().recording, "perfetto"));
    const auto slices_of = [&](const std::string& category) {
        std::smatch id;
        EXPECT_TRUE(std::regex_search(packets, id, std::regex("1: (\\d+)\n +2: \"" + category + "\"")));
        return count_of(packets, "\n    3: " + id.str(1) + "\n");
    };
    double regions = 0;
    for (const Fields& region : traced_relay().list("regions")) regions += region["calls"];
    EXPECT_EQ(slices_of("user"), regions);
    EXPECT_GT(slices_of("pthread"), 0);
    EXPECT_GE(count_of(packets, "\n    3: \\d+\n"), regions + traced_relay()["calls"]);
}

TEST(Exports, RocpdAnswersTheUsualQueries) {
    const Path recording = source_path("../recordings/cuda-format-1.fulcrum");
    const TraceReport expected = trace_report({recording});
    const Path database = exported(recording, "rocpd");
    const auto number = [&](const std::string& sql) { return std::stod(must({"sqlite3", database, sql})); };
    const Fields kernel = expected.list("kernels").at(0);
    EXPECT_EQ(must({"sqlite3", database, "SELECT name FROM top_kernels LIMIT 1"}), kernel.text("name") + "\n");
    EXPECT_EQ(number("SELECT total_calls FROM top_kernels"), kernel["count"]);
    EXPECT_NEAR(number("SELECT total_duration / 1e6 FROM top_kernels"), kernel["seconds"], 1e-9);
    EXPECT_EQ(number("SELECT sum(size) FROM memory_copies WHERE src_agent_type = 'CPU' AND dst_agent_type = 'GPU'"),
              expected.find("copies", "name", "copy to device")["bytes"]);
    EXPECT_EQ(number("SELECT count(*) FROM regions WHERE name = 'main' AND category = 'host'"), 1);
    EXPECT_NEAR(number("SELECT sum(percentage) FROM top"), 100, 1e-6);
    EXPECT_EQ(number("SELECT count(*) FROM processes JOIN threads USING (pid) WHERE tid = pid"), 1);
    EXPECT_GT(number("SELECT Busy FROM busy WHERE type = 'GPU'"), 0);
    EXPECT_EQ(number("SELECT count(*) FROM (SELECT * FROM counters_collection), (SELECT * FROM memory_allocations)"),
              0);
    // Its tools find the tables by this ending.
    EXPECT_EQ(number("SELECT count(*) FROM sqlite_master, rocpd_metadata WHERE type = 'table' AND tag = 'uuid' AND "
                     "name LIKE 'rocpd%' || value"),
              20);
}

TEST(Exports, FoldedStacksAddUpToTheReport) {
    const auto sum_under = [](const Path& folded, const std::string& name) {
        return std::stod(
            must({"awk", "/;" + name + "[; ]/ { sum += $NF } END { printf \"%.9f\", sum / 1e9 }", folded}));
    };
    const Profiled& sampled = sampled_relay();
    EXPECT_NEAR(sum_under(exported(sampled.recording, "folded"), "early_step"),
                sampled.report.function("early_step").total, 1e-8);
    EXPECT_NEAR(sum_under(exported(sampled.recording, "folded", {"--time", "waiting"}), "main"),
                sampled.report.function("main").wait, 1e-8);
    EXPECT_NEAR(sum_under(exported(traced_relay().recording, "folded"), "late_step"),
                traced_relay().function("late_step")["total_seconds"], 1e-6);
    EXPECT_EQ(sum_under(exported(sampled.recording, "folded", {"--thread", "second"}), "early_step"), 0);
}

TEST(Exports, QueriesOfTheManualGiveAnswers) {
    const std::string manual = contents(source_path("../../docs/export.md"));
    const Path traced = exported(traced_relay().recording, "sqlite");
    const Path causal = exported(stored_causal(), "sqlite");
    std::string answers;
    for (size_t at = 0; (at = manual.find("```sql\n", at)) != std::string::npos; ++at) {
        const std::string text = manual.substr(at + 6, manual.find("```", at + 1) - at - 6);
        const std::string answer = query(traced, text) + query(causal, text);
        EXPECT_NE(answer, "") << text;
        answers += answer;
    }
    for (const char* part : {"early_step|", "lap|", "baton|second|first|", "longer|"})
        EXPECT_TRUE(mentions(answers, part));

    std::istringstream columns(query(
        traced,
        "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.name NOT GLOB 'report_*'"));
    for (std::string table, column; std::getline(columns, table, '|') && std::getline(columns, column);) {
        const size_t row = manual.find("\n| `" + table + "` |", manual.find("## The SQLite schema"));
        ASSERT_NE(row, std::string::npos) << table;
        EXPECT_TRUE(mentions(manual.substr(row, manual.find('\n', row + 1) - row), "`" + column + "`"));
    }
    EXPECT_EQ(std::stod(query(traced, "SELECT sum(calls) FROM report_functions")), traced_relay()["calls"]);
    EXPECT_EQ(query(traced, "PRAGMA foreign_key_check"), "");
    EXPECT_EQ(std::stod(query(traced, "SELECT count(*) FROM calls WHERE is_new AND NOT is_region")),
              traced_relay()["calls"]);
}

TEST(Exports, FailureLosesNothing) {
    const Path folder = fresh_path("folder");
    fs::create_directory(folder);
    write_file(folder / "earlier", "kept");
    const Path& recording = sampled_relay().recording;
    const auto refused = [&](const Words& words, int status, const std::string& cause) {
        const Result result = command(words);
        EXPECT_EQ(result.status, status);
        EXPECT_TRUE(mentions(result.err, cause));
    };
    refused({"export", recording, "--format", "coz", "-o", folder / "earlier"}, 1, "fulcrum causal");
    refused({"export", recording, "--format", "folded", "--time", "traced", "-o", folder / "earlier"}, 1,
            "no traced time");
    refused({"export", "absent", "--format", "sqlite", "-o", folder / "earlier"}, 1, "no recording at");
    refused({"export", recording, "--format", "pprof", "-o", recording}, 1, "would be lost");
    refused({"view", recording, "-o", traced_relay().recording}, 1, "would be lost");
    write_file(scratch() / recording.filename().replace_extension(".html"), "someone's own");
    refused({"view", recording}, 1, "would be lost");
    refused({"view", recording, "-o", folder / "no/such"}, 1, "cannot write");
    refused({"export", recording, "--format", "perfetto", "-o", "/dev/full"}, 1, "No space left");
    refused({"export", recording, "--format", "sqlite", "-o", "-"}, 1, "Name a file");
    refused({"export", recording, "--format", "svg", "-o", "-"}, 2, "speedscope");
    EXPECT_EQ(contents(folder / "earlier"), "kept");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST(Exports, OddNamesStayText) {
    const Path program = fresh_path("odd");
    must({build("odd_names.cpp"), "copy", program});
    const Path recording = trace({"--sample", "--io"}, {program, "run"}).recording;
    const std::string markup = "</script><img src=x onerror=alert(1)>";

    const Path database = exported(recording, "sqlite");
    for (const char* table : {"functions", "threads", "notes", "annotations"})
        EXPECT_EQ(query(database,
                        std::string("SELECT count(DISTINCT name) FROM ") + table + " WHERE name IN ('=1+1', 'a;b c')"),
                  "2\n");
    EXPECT_TRUE(mentions(query(database, "SELECT name FROM functions"), "q\"');--\n<!--\xef\xbf\xbd"));
    EXPECT_TRUE(mentions(decoded(exported(recording, "perfetto")), R"(q\"\');--\n<!--\357\277\275)"));
    EXPECT_TRUE(mentions(pprof(exported(recording, "pprof"), {"-top"}), markup));

    const std::string folded = contents(exported(recording, "folded"));
    EXPECT_TRUE(mentions(folded, ";a:b c "));
    EXPECT_EQ(count_of(folded, " [0-9]+\n"), std::ranges::count(folded, '\n'));

    const std::string csv = must({fulcrum_path(), "report", recording, "--csv"});
    write_file(scratch() / "odd.csv", csv);
    const std::string names = must({"sqlite3", ":memory:", ".import --csv odd.csv t", "SELECT name FROM t"});
    for (const std::string& name : Words{"'=1+1", markup, "a;b c", "q\"');--\n<!--??[2J"})
        EXPECT_TRUE(mentions("\n" + names, "\n" + name + "\n"));

    const std::string shown = csv + folded + must({fulcrum_path(), "report", recording}) +
                              must({fulcrum_path(), "diff", recording, traced_relay().recording});
    EXPECT_EQ(shown.find_first_of("\033\xff"), std::string::npos);
}

TEST(View, OpensTheBrowserWhereThereIsOne) {
    const Path browser = fresh_path("browser");
    write_file(browser, "#!/bin/sh\necho \"$1\" >opened\n");
    fs::permissions(browser, fs::perms::owner_all);
    const Words view = {fulcrum_path(), "view", stored_causal()};
    EXPECT_TRUE(mentions(run(Words{"env", "-i"} + view).err, "It opens in any browser"));
    EXPECT_TRUE(mentions(run(Words{"env", "BROWSER=" + browser.string()} + view + Words{"--no-open"}).err,
                         "It opens in any browser"));
    must(Words{"env", "BROWSER=" + browser.string()} + view);
    EXPECT_TRUE(eventually([] { return contents(scratch() / "opened").ends_with("/causal-format-1.html\n"); }));
    EXPECT_LT(fs::file_size(scratch() / "causal-format-1.html"), 1'000'000);
}

}  // namespace
}  // namespace fulcrum::testing
