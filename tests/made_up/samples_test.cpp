// Sampled time in the report, in windows, in exports and in a comparison.
#include "analysis/analyse.h"
#include "made_up/builder.h"
#include "present/report/report.h"

namespace fulcrum::testing {
namespace {

// `parse` recurses. The worker waits while the first thread works.
Path sampled(Nanos in_parse = 300 * ms) {
    Builder run("sample");
    const Id first = run.thread("first");
    const Id worker = run.thread("worker");
    run.sample(first, {"main", "load"}, 0, 100 * ms);
    run.sample(first, {"main", "load", "parse", "parse"}, 100 * ms, 100 * ms + in_parse);
    run.sample(worker, {"serve", "take"}, 0, 400 * ms, recording::Activity::blocked);
    run.sample(worker, {"serve", "parse"}, 400 * ms, 600 * ms);
    return run.finish(300 * ms + in_parse);
}

TEST(Samples, ConclusionsComeWithTheirSectionAndPlace) {
    const TraceReport found = trace_report({sampled()});
    const Fields hottest = found.find("summary", "kind", "hot_function");
    EXPECT_EQ(hottest.text("function"), "parse");
    EXPECT_EQ(hottest.text("section"), "functions");
    EXPECT_EQ(hottest["seconds"], 0.5);
    EXPECT_EQ(found.function("parse").text("callers/0/name"), "load") << "the longest comes first";
}

TEST(Samples, WaitingForAProcessorIsBlamedOnNoLine) {
    const auto finding = [](recording::Activity activity) {
        Builder run("sample");
        const Id first = run.thread("first");
        run.sample(first, {"main", "load"}, 0, 100 * ms);
        run.sample(first, {"main", "load"}, 100 * ms, 1000 * ms, activity);
        return present::report_on(analysis::analyse({{run.finish(1000 * ms)}})).summary.at(0).text;
    };
    EXPECT_TRUE(mentions(finding(recording::Activity::ready), "900 ms of that for a free processor"));
    EXPECT_TRUE(mentions(finding(recording::Activity::blocked), "in load"));
}

TEST(Samples, AddUpByFunctionCallerLineAndThread) {
    const TraceReport found = trace_report({sampled()});
    EXPECT_EQ(found["seconds"], 0.6);
    EXPECT_EQ(found.text("functions/0/name"), "parse");
    EXPECT_EQ(found.function("parse")["self_seconds"], 0.5);
    EXPECT_EQ(found.function("parse")["total_seconds"], 0.5) << "recursion counts once";
    EXPECT_EQ(found.function("parse").find("callers", "name", "serve")["total_seconds"], 0.2);
    EXPECT_EQ(found.function("load")["self_seconds"], 0.1);
    EXPECT_EQ(found.function("load")["total_seconds"], 0.4);
    EXPECT_EQ(found.function("load")["wait_seconds"], 0);
    EXPECT_EQ(found.function("serve")["wait_seconds"], 0.4);
    EXPECT_EQ(found.find("lines", "line", "20")["self_seconds"], 0.1);
    EXPECT_EQ(found.find("threads", "name", "worker")["self_seconds"], 0.2);
    EXPECT_EQ(found.find("threads", "name", "worker")["wait_seconds"], 0.4);
}

TEST(Samples, WindowCutsThemAtItsEdges) {
    const TraceReport found = trace_report({sampled(), "--from", "0.0505", "--to", "0.45"});
    EXPECT_EQ(found["seconds"], 0.3995);
    EXPECT_EQ(found.function("load")["self_seconds"], 0.0495);
    EXPECT_EQ(found.function("parse")["self_seconds"], 0.35);
    EXPECT_EQ(found.function("take")["wait_seconds"], 0.3495);
}

TEST(Samples, TextHasTheSameFigures) {
    const std::string text = printed({"report", sampled()});
    for (const char* part : {"83.3%", "500 ms", "16.7%", "400 ms"}) EXPECT_TRUE(mentions(text, part));
}

TEST(Samples, FoldedStacksAreWhole) {
    const std::string folded = printed({"export", sampled(), "--format", "folded", "-o", "-"});
    for (const char* line : {"main;load 100000000\n", "main;load;parse;parse 300000000\n", "serve;parse 200000000\n"})
        EXPECT_TRUE(mentions(folded, line));
    EXPECT_EQ(std::ranges::count(folded, '\n'), 3);
}

// Perfetto counts samples, so one that stands for many periods must come as many.
TEST(Samples, PerfettoHasOneForEachPeriod) {
    Builder run("sample");
    const Id thread = run.thread("only");
    run.sample(thread, {"main"}, 0, 10 * ms);
    run.writer().write(recording::Sample{{}, thread, 1, recording::Activity::running, 50 * ms, 40 * ms});
    const std::string script = R"("$0" export "$1" --format perfetto -o - | protoc --decode_raw | grep -c '^  66 {')";
    EXPECT_EQ(must({"sh", "-c", script, fulcrum_path(), run.finish(50 * ms)}), "50\n");
}

TEST(Samples, PageSendsNobodyToCodeWithoutTime) {
    const auto sends_to = [](Nanos own) {
        Builder run("sample");
        const Id thread = run.thread("only");
        run.sample(thread, {"main", "[kernel]"}, 0, 900 * ms);
        run.sample(thread, {"main"}, 900 * ms, 900 * ms + own);
        const auto summary = present::report_on(analysis::analyse({{run.finish(900 * ms + own)}})).summary;
        EXPECT_TRUE(mentions(summary.at(0).text, "The kernel takes"));
        return std::ranges::any_of(summary, [](const auto& one) { return mentions(one.text, "Look at main"); });
    };
    EXPECT_TRUE(sends_to(100 * ms));
    EXPECT_FALSE(sends_to(1 * ms));
}

TEST(Samples, ThreadThatExecsCountsOnce) {
    Builder run("sample");
    run.sample(run.thread("launcher"), {"main"}, 0, 10 * ms);
    run.writer().write(recording::Thread{{}, 2, 101, 101, "app", "app", 102});
    run.sample(2, {"main"}, 10 * ms, 20 * ms);
    const std::string text = printed({"report", run.finish(20 * ms), "--top", "1"});
    EXPECT_TRUE(mentions(text, "in 1 thread"));
    EXPECT_FALSE(mentions(text, "of 2"));
}

Fields compared(Nanos before, Nanos after) {
    return fields_of(printed({"diff", "--json", sampled(before), sampled(after)}));
}

TEST(Comparison, TellsAChangeFromWhatSamplingAloneWouldGive) {
    const auto verdict = [](Nanos after) {
        return compared(300 * ms, after).find("functions", "name", "parse").text("self/verdict");
    };
    // Counts of about 500 differ by up to 115 by chance.
    EXPECT_EQ(verdict(400 * ms), "noise");
    EXPECT_EQ(verdict(440 * ms), "slower");
    EXPECT_EQ(verdict(210 * ms), "noise");
    EXPECT_EQ(verdict(180 * ms), "faster");
    const Fields found = compared(300 * ms, 900 * ms);
    EXPECT_EQ(found["total/old_seconds"], 0.6);
    EXPECT_EQ(found["total/new_seconds"], 1.2);
    EXPECT_EQ(found.find("functions", "name", "load").text("self/verdict"), "noise");
    EXPECT_EQ(found.find("functions", "name", "load").text("total/verdict"), "slower");
}

TEST(Comparison, LimitOnProcessorTimeLeavesElapsedTimeOut) {
    const auto lasting = [](Nanos duration) {
        Builder run("sample");
        run.sample(run.thread("only"), {"main"}, 0, 500 * ms);
        return run.finish(duration);
    };
    const Words check = {fulcrum_path(), "diff", lasting(500 * ms), lasting(1500 * ms), "--fail-above", "10"};
    EXPECT_EQ(run(check).status, 1);
    EXPECT_EQ(run(check + Words{"--time", "processor"}).status, 0);
}

TEST(Comparison, LimitIsAShareOfTheOldTime) {
    const auto status = [](const char* limit) {
        return run({fulcrum_path(), "diff", sampled(), sampled(900 * ms), "--fail-above", limit}).status;
    };
    EXPECT_EQ(status("99"), 1);
    EXPECT_EQ(status("101"), 0);
}

}  // namespace
}  // namespace fulcrum::testing
