#include <sstream>

#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

namespace fs = std::filesystem;

Result fulcrum(const Words& words) { return run(Words{fulcrum_path()} + words); }

void expect_failure(const Words& words, int status, const std::string& cause) {
    const Result result = fulcrum(words);
    EXPECT_EQ(result.status, status) << result.err;
    EXPECT_TRUE(mentions(result.err, cause));
    EXPECT_EQ(result.out, "");
}

Path stored(const std::string& name) { return source_path("../recordings") / name; }

TEST(Commands, ProgramThatCannotRunLeavesTheEarlierRecordingAlone) {
    write_file(scratch() / "precious", "earlier");
    write_file(scratch() / "plain", "text");
    write_file(scratch() / "orphan", "#!/no/such/shell\n");
    fs::permissions(scratch() / "orphan", fs::perms::owner_all);
    expect_failure({"sample", "-o", "precious", "--", "no-such-program"}, 127, "not found");
    expect_failure({"sample", "-o", "precious", "--", "orphan"}, 127, "write ./orphan");
    expect_failure({"sample", "-o", "precious", "--", "./orphan"}, 127, "interpreter");
    expect_failure({"sample", "-o", "precious", "--", "./plain"}, 126, "execute permission");
    expect_failure({"causal", "-o", "precious", "--", "/tmp"}, 126, "Permission denied");
    EXPECT_EQ(contents(scratch() / "precious"), "earlier");
    EXPECT_FALSE(fs::exists(scratch() / "precious.1"));
}

TEST(Commands, BadOptionsAreRefusedBeforeTheProgramRuns) {
    const Words program = {"--", "echo", "ran"};
    expect_failure({"sample"}, 125, "no program");
    expect_failure(Words{"sample", "--frequency", "0"} + program, 125, "--frequency");
    expect_failure(Words{"sample", "--duration", "nan"} + program, 125, "--duration");
    expect_failure(Words{"sample", "--frequncy", "10"} + program, 125, "--frequncy");
    expect_failure(Words{"sample", "--pid", "1"} + program, 125, "not both");
    expect_failure(Words{"sample", "-o", "no/such/folder"} + program, 125, "cannot write");
    expect_failure(Words{"sample", "-o", "/dev/full"} + program, 125, "No space left");
    expect_failure(Words{"causal", "--line", "parse.cpp"} + program, 125, "FILE:LINE");
    expect_failure(Words{"causal", "--function", "f("} + program, 125, "regular expression");
    expect_failure(Words{"causal", "--speedups", "50,150"} + program, 125, "150");
    expect_failure({"report", "--jsn"}, 2, "--jsn");
    expect_failure({"frobnicate"}, 2, "frobnicate");
    expect_failure({}, 2, "Usage");
}

TEST(Commands, ArgumentsReachTheProgramUntouched) {
    const Words arguments = {"--help", "-o", "[a,b]", "", "--", "two words"};
    const Profiled run = profile({"sample"}, Words{"printf", "<%s>"} + arguments);
    EXPECT_EQ(run.out, "<--help><-o><[a,b]><><--><two words>");
    EXPECT_EQ(run.report.command, (Words{"printf", "<%s>"} + arguments));
    EXPECT_TRUE(mentions(run.err, "Next: fulcrum report " + run.recording.string()));
    EXPECT_TRUE(mentions(run.report.warnings, "too short"));
}

TEST(Commands, SummaryNamesACrashAndTellsIdleFromShort) {
    EXPECT_TRUE(mentions(profile({"sample"}, {"sh", "-c", "kill -SEGV $$"}).err, "ended by SIGSEGV"));
    EXPECT_TRUE(mentions(profile({"sample"}, {"sleep", "0.3"}).err, "waiting nearly all the time"));
}

TEST(Commands, EarlierRecordingsAreKeptNumbered) {
    for (const char* status : {"1", "2", "3"}) fulcrum({"sample", "--", "sh", "-c", std::string("exit ") + status});
    EXPECT_EQ(report({"profile.1.fulcrum"}).exit, 1);
    EXPECT_EQ(report({"profile.2.fulcrum"}).exit, 2);
    EXPECT_EQ(report({}).exit, 3);
    EXPECT_EQ(fs::status(scratch() / "profile.fulcrum").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Commands, UnreadableRecordingGetsAClearError) {
    const std::string good = contents(stored("sample-format-1.fulcrum"));
    const auto expect_refused = [](const std::string& bytes, const std::string& cause) {
        write_file(scratch() / "bad", bytes);
        expect_failure({"report", "bad"}, 1, cause);
    };
    expect_failure({"report", "absent"}, 1, "no recording at absent");
    expect_failure({"report", "."}, 1, "directory");
    expect_refused("", "is empty");
    expect_refused("PERFILE2 and so on", "not a fulcrum recording");
    expect_refused(good.substr(0, 10), "truncated");
    expect_refused(good.substr(0, 30), "truncated");
    expect_refused(good.substr(0, 8) + '\x63' + good.substr(9), "newer fulcrum");
    expect_failure({"report", stored("sample-format-1.fulcrum"), stored("causal-format-1.fulcrum")}, 1,
                   "one mode at a time");
}

// These files were made by the first release, and must open whole in every later one.
TEST(Commands, RecordingsOfFormatOneStillOpen) {
    const Report sampled = report({stored("sample-format-1.fulcrum")});
    EXPECT_TRUE(sampled.complete);
    EXPECT_EQ(sampled.command, Words{"./known_split"});
    EXPECT_NEAR(sampled.function("shop::Till::count").self, 0.3, 0.01);
    EXPECT_NEAR(sampled.function("shop::tidy").self, 0.1, 0.01);
    EXPECT_NEAR(sampled.function("shop::rest").wait, 0.3, 0.02);

    const Report causal = report({stored("causal-format-1.fulcrum")});
    EXPECT_TRUE(causal.complete);
    EXPECT_NEAR(causal.gain("longer", 50).gain, 33, 3);
    EXPECT_NEAR(causal.gain("shorter", 50).gain, 0, 3);

    const Report requests = report({stored("latency-format-1.fulcrum")});
    EXPECT_NEAR(requests.gain_in("request", "latency", "serve", 50).gain, 48, 1);
    EXPECT_EQ(requests.gain_in("request", "latency", "serve", 50).percentiles.size(), 2);
    EXPECT_EQ(requests.gain_in("request", "throughput", "serve", 50).verdict, "paced");

    const TraceReport traced = trace_report({stored("trace-format-1.fulcrum")});
    EXPECT_EQ(traced.text("complete"), "true");
    EXPECT_EQ(traced["calls"], 1143);
    EXPECT_NEAR(traced.function("main")["total_seconds"], 1.82, 0.01);
    EXPECT_EQ(traced.region("request").text("slowest/0/annotations/id"), "-7");
    EXPECT_EQ(traced["counters/0/last"], 8);
    EXPECT_NEAR(traced.find("locks", "name", "table")["wait_seconds"], 0.2, 0.01);
    EXPECT_EQ(traced.find("io", "call", "write")["bytes"], 40960);
    EXPECT_EQ(traced.find("memory/sites", "function", "leaks")["leaked_bytes"], 7000);
    EXPECT_GT(traced["sampled/samples"], 0);
}

TEST(Commands, BundlesOfFormatTwoStillOpen) {
    const TraceReport job = trace_report({stored("ranks-format-2.fulcrum")});
    EXPECT_EQ(job.text("complete"), "true");
    EXPECT_EQ(job.list("ranks").size(), 2);
    EXPECT_EQ(job.function("MPI_Allreduce")["calls"], 6);
}

// An NVIDIA H200 made these, in scripts/gpu-checks.
TEST(Commands, RecordingsOfARealGpuStillOpen) {
    for (const auto& [name, seconds] :
         {std::pair{"cuda-format-1.fulcrum", 0.4505}, {"opencl-format-1.fulcrum", 1.352}}) {
        const TraceReport traced = trace_report({stored(name)});
        EXPECT_EQ(traced["kernels/0/count"], 50);
        EXPECT_EQ(traced.text("kernels/0/function"), "launch");
        EXPECT_NEAR(traced["kernels/0/seconds"], seconds, 0.001);
        EXPECT_EQ(traced["copies/0/bytes"] + traced["copies/1/bytes"], (50 << 20) + 50'000);
    }
}

TEST(Commands, ReportIsPlainWhenPipedAndFitsATerminal) {
    const Path recording = stored("causal-format-1.fulcrum");
    const std::string piped = must({fulcrum_path(), "report", recording});
    EXPECT_EQ(piped.find('\033'), std::string::npos);
    for (const char* part : {"took 50% less time", "Hottest functions", "Hottest lines", "Call tree", "Callers",
                             "Where threads waited", "Threads"}) {
        EXPECT_TRUE(mentions(piped, part));
    }
    const std::string on_terminal =
        "stty cols 60; '" + fulcrum_path().string() + "' report '" + recording.string() + "'";
    std::istringstream lines(must({"env", "NO_COLOR=1", "LC_ALL=C.UTF-8", "script", "-qec", on_terminal, "/dev/null"}));
    size_t count = 0;
    for (std::string line; std::getline(lines, line); ++count) {
        const auto begins_character = [](char byte) { return (byte & 0xc0) != 0x80 && byte != '\r'; };
        EXPECT_LE(std::ranges::count_if(line, begins_character), 60) << line;
    }
    EXPECT_GT(count, 20);
}

TEST(Commands, TraceReportKeepsNamesAndLinesOnANarrowTerminal) {
    const std::string on_terminal =
        "stty cols 80; '" + fulcrum_path().string() + "' report '" + stored("trace-format-1.fulcrum").string() + "'";
    const std::string shown = must({"env", "NO_COLOR=1", "script", "-qec", on_terminal, "/dev/null"});
    for (const char* part : {"pthread_barrier_wait", "resources.cpp:24", "Never freed", "From "})
        EXPECT_TRUE(mentions(shown, part));
    std::istringstream lines(shown);
    for (std::string line; std::getline(lines, line, '\r');) EXPECT_LE(line.size(), 81) << line;
}

TEST(Commands, StatusLineAppearsOnlyOnATerminal) {
    const std::string record = "'" + fulcrum_path().string() + "' sample -o /dev/null -- sleep 1.5";
    EXPECT_TRUE(
        mentions(must({"env", "TERM=xterm", "script", "-qec", record, "/dev/null"}), "[fulcrum: recorded 1 s]"));
    EXPECT_EQ(run({"sh", "-c", record}).err, "");
}

TEST(Commands, NamesFromTheProgramStayText) {
    const Path program = scratch() / "a\033[2J\xff\"b";
    fs::copy(build("hard_to_see.cpp"), program);
    const Profiled run = profile({"sample"}, {program, "child"});
    EXPECT_EQ(run.report.threads.at(0).name, "a\033[2J\xef\xbf\xbd\"b");
    const std::string text = must({fulcrum_path(), "report", run.recording}) + run.err;
    EXPECT_EQ(text.find_first_of("\033\xff"), std::string::npos);
    EXPECT_TRUE(mentions(text, "a?[2J?\"b"));
}

TEST(Commands, DoctorNamesALimitItsCostAndItsFix) {
    const std::string text = must(without_perf() + Words{fulcrum_path(), "doctor"});
    EXPECT_TRUE(mentions(text, "timers only"));
    EXPECT_TRUE(mentions(text, "samples a second"));
    EXPECT_TRUE(mentions(text, "fix: docker run --cap-add PERFMON"));

    const Path broken = install("broken");
    fs::remove_all(broken.parent_path().parent_path() / "lib");
    EXPECT_EQ(run({broken, "doctor"}).status, 1);
    EXPECT_EQ(run({broken, "sample", "--", "true"}).status, 125);
}

}  // namespace
}  // namespace fulcrum::testing
