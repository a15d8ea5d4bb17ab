#include "compat/stand_ins.h"
#include "support/clusters.h"

namespace fulcrum::testing {
namespace {

TEST(Run, WritesTheTraceAndTheProfileWhereScriptsLook) {
    const Job job;
    const Result result = job.run({"rocprof-sys-run", "-PT", "--", annotated(), "rounds", "20"});
    EXPECT_EQ(result.status, 3);
    EXPECT_EQ(result.out, "done\n");
    EXPECT_TRUE(mentions(result.err, "the same as: fulcrum trace"));
    EXPECT_FALSE(mentions(result.err, "warning"));
    const std::string folder = R"(rocprofsys-.*-output/\d{4}-\d\d-\d\d_\d\d\.\d\d/)";
    EXPECT_TRUE(mentions(contents(job.file(folder + R"(perfetto-trace-\d+\.proto)")), "inner"));
    EXPECT_EQ(rows_of(job.file(folder + R"(wall_clock-\d+\.txt)")),
              (Words{"|0>>> " + annotated().filename().string() + " 1", "|0>>> |_step 20", "|0>>>   |_inner 20"}));
    EXPECT_EQ(
        query(job.file(folder + R"(rocpd-\d+\.db)"), "SELECT category, count(*) FROM regions WHERE name = 'inner'"),
        "user|20\n");
    EXPECT_EQ(fields_of(contents(
                  job.file(folder + R"(wall_clock-\d+\.json)")))["timemory/wall_clock/ranks/0/graph/1/entry/laps"],
              20);
    EXPECT_EQ(job.run({"rocprof-sys-run", "--", "no-such-program"}).status, 127);
}

TEST(Run, SamplesIntoANamedPlace) {
    const Job job;
    job.run({"SLURM_JOB_ID=77", "omnitrace-sample", "-F", "-f", "1000", "--use-pid", "off", "--time-output=no", "-o",
             "out/%job%", "%arg1%-%args_hash%", "--", annotated(), "rounds", "100"});
    const std::string hash = must({"sh", "-c", "printf rounds_100 | md5sum"}).substr(0, 32);
    const Fields flat = fields_of(contents(job.file("out/77/rounds-" + hash + "sampling_percent.json")));
    const auto share = [&](const std::string& name) {
        return flat.find("timemory/sampling_percent/ranks/0/graph", "prefix", "|0>>> " + name)["entry/repr_data"];
    };
    EXPECT_GT(share("heavy"), share("light"));
    EXPECT_GT(share("main"), 70);
}

TEST(Run, NamesEachThingThatItIgnoresOnce) {
    const Job job;
    job.run({"true"});
    write_file(job.folder / ".rocprof-sys.cfg",
               "ROCPROFSYS_USE_SAMPLNG = ON\nROCPROFSYS_USE_MPIP = ON\nROCPROFSYS_USE_OMPT = OFF\n");
    const Result result = job.run({"OMNITRACE_PERFETTO_BACKEND=system", "rocprof-sys-run", "-G", "SQ_WAVES", "--odd",
                                   "-I", "rocprofiler", "mpip", "--", "true"});
    EXPECT_EQ(result.status, 0);
    for (const char* name : {"OMNITRACE_PERFETTO_BACKEND", "-G has", "--odd", "-I rocprofiler", ".rocprof-sys.cfg:1",
                             "nearest name is USE_SAMPLING", "USE_OMPT"})
        EXPECT_EQ(count_of(result.err, name), 1) << name << "\n" << result.err;
    EXPECT_EQ(count_of(result.err, "ignored"), 6) << result.err;
    EXPECT_TRUE(mentions(job.run({"ROCPROFSYS_PROFILE=maybe", "rocprof-sys-run", "--", "true"}).err,
                         "ROCPROFSYS_PROFILE is \"maybe\", and must be on or off"));
}

TEST(Run, ReadsConfigFilesInEveryForm) {
    const Job job;
    job.run({"ROCPROFSYS_OUTPUT_PATH=base/deep", "ROCPROFSYS_TIME_OUTPUT=off", "ROCPROFSYS_USE_PID=0",
             "rocprof-sys-avail", "-G", "made", "-F", "txt", "json", "xml"});
    write_file(job.folder / "typed.cfg",
               "\xef\xbb\xbf# mine\r\n$ROOT = $env:PLACE\r\n  omnitrace_output_path=\"${ROOT}/deep\"  # "
               "why\r\ntime_output = Off \r\n--use-pid = no\r\n$env:SEEN = yes");
    for (const std::string name : {"made.cfg", "made.json", "made.xml", "typed.cfg"}) {
        std::filesystem::remove_all(job.folder / "base");
        const Result result = job.run(
            {"PLACE=base", "ROCPROFSYS_CONFIG_FILE=" + name, "rocprof-sys-run", "--", "sh", "-c", "echo $SEEN"});
        EXPECT_TRUE(std::filesystem::exists(job.folder / "base/deep/perfetto-trace.proto")) << result.err;
        EXPECT_FALSE(mentions(result.err, "ignored"));
        EXPECT_EQ(result.out, name == "typed.cfg" ? "yes\n" : "\n");
    }
    job.run({"ROCPROFSYS_OUTPUT_PATH=wins", "rocprof-sys-run", "-c", "made.cfg", "--", "true"});
    job.file("wins/perfetto-trace.proto");
    EXPECT_TRUE(mentions(job.run({"rocprof-sys-sample", "-c", "made.cfg", "--sampling-wait", "2",
                                  "--sampling-cputime-freq", "90", "--", "true"})
                             .err,
                         "--frequency 90 --sample-delay 2"));
    write_file(job.folder / "bad.cfg", "\nTRACE ON\n");
    EXPECT_TRUE(
        mentions(job.run({"rocprof-sys-run", "-c", "bad.cfg", "--", "true"}).err, "bad.cfg:2: expected NAME = VALUE"));
    EXPECT_TRUE(mentions(job.run({"rocprof-sys-avail", "-G", "made"}).err, "--force"));
}

TEST(Run, GivesEachRankItsFiles) {
    const Words program = {build_with_mpi("mpich", "stages_mpi.cpp"), "3"};
    const Words tool = {"rocprof-sys-run", "-PT", "--time-output", "off", "--"};
    for (const Words& words : {mpirun("mpich") + tool + program, tool + mpirun("mpich") + program}) {
        const Job job;
        const Result result = job.run(words);
        EXPECT_EQ(count_of(result.err, "the same as"), 1) << result.err;
        EXPECT_TRUE(mentions(contents(job.file(".*/wall_clock-1.txt")), "| |0>>> |_MPI_Allreduce"));

        // Joined with cat, the files must share a clock, and no track.
        const auto packets = [&](int rank, const std::string& script) {
            return must({"sh", "-c", R"(protoc --decode_raw <"$0" | )" + script,
                         job.file(".*/perfetto-trace-" + std::to_string(rank) + ".proto")});
        };
        const std::string tracks = "grep -A1 '^  60 {' | grep '^    1: '";
        std::istringstream of_second(packets(1, tracks));
        const std::string of_first = packets(0, tracks);
        for (std::string line; std::getline(of_second, line);) EXPECT_FALSE(mentions(of_first, line + "\n"));
        const auto last_meeting = [&](int rank, const std::string& edge) {
            return std::stoll(query(job.file(".*/rocpd-" + std::to_string(rank) + ".db"),
                                    "SELECT max(" + edge + ") FROM regions WHERE name = 'MPI_Allreduce'"));
        };
        for (const int rank : {0, 1}) {
            // A collector that is preempted between reading its two clocks is out by that long.
            EXPECT_LT(last_meeting(rank, "start"), last_meeting(1 - rank, "\"end\"") + 50'000'000);
            EXPECT_NE(packets(rank, "grep '^  8: " + std::to_string(last_meeting(rank, "start")) + "$'"), "");
        }
    }
}

TEST(Instrument, WritesALauncherThatTracesTheChosenFunctions) {
    const Job job;
    const Result made =
        job.run({"rocprof-sys-instrument", "-o", "my app.inst", "-R", "heavy", "light", "-E", "^light", "--env",
                 "ROCPROFSYS_PROFILE=ON", "--print-instrumented", "functions", "--", annotated()});
    EXPECT_EQ(made.out, "# instrumented\nheavy\n") << made.err;
    EXPECT_TRUE(mentions(contents(job.file(".*/instrumentation/excluded.txt")), "light"));
    EXPECT_EQ(job.run({"ROCPROFSYS_OUTPUT_PATH=alone", "./my app.inst", "rounds", "7"}).status, 3);
    job.run({"rocprof-sys-run", "-o", "under", "--", "./my app.inst", "rounds", "7"});
    for (const std::string folder : {"alone", "under"}) {
        EXPECT_EQ(rows_of(job.file(folder + "/.*/wall_clock-.*txt")),
                  (Words{"|0>>> my app.inst 1", "|0>>> |_step 7", "|0>>>   |_inner 7", "|0>>>     |_heavy 7"}));
    }
    EXPECT_TRUE(mentions(job.run({"rocprof-sys-instrument", "-o", annotated(), "--", annotated()}).err,
                         "is the program itself"));
}

TEST(Instrument, IncludingSparesOnlyWhatItNamesFromTheLimitOnSize) {
    const Path program = build_text("small.c", R"(#include <stdlib.h>
void inner(void) {}
void outer(void) { inner(); }
void allocates(void) { free(malloc(1)); }
void named(void) {}
void unrelated(void) {}
int main(void) { outer(); allocates(); named(); unrelated(); }
)",
                                    {"gcc", "-O0", "-g", "-fno-builtin"});
    const Job job;
    const Result result =
        job.run({"ROCPROFSYS_PROFILE=on", "ROCPROFSYS_TIMEMORY_COMPONENTS=wall_clock,trip_count",
                 "rocprof-sys-instrument", "-i", "256", "--caller-include", "^inner$", "--caller-include", "^malloc$",
                 "-I", "^named", "--label", "file", "line", "--", program});
    EXPECT_FALSE(mentions(result.err, "warning")) << result.err;
    EXPECT_EQ(rows_of(job.file(".*/trip_count-.*txt")),
              (Words{"|0>>> small 1", "|0>>> |_outer [small.c:3] 1", "|0>>> |_allocates [small.c:4] 1",
                     "|0>>> |_named [small.c:5] 1"}));
}

TEST(Instrument, LaunchersAreNotConfusedWithAnythingElse) {
    const Job job;
    job.run({"cp", annotated(), "my.solver"});
    job.run({"rocprof-sys-instrument", "-o", "a.inst", "-MR", "^annotated\\.cpp$", "--", "./my.solver"});
    EXPECT_TRUE(mentions(
        job.run({"rocprof-sys-run", "-P", "--profile-format", "console", "--", "env", "./a.inst", "rounds", "1"}).out,
        "heavy"));
    EXPECT_EQ(job.run({"rocprof-sys-run", "--", "echo", "./a.inst"}).out, "./a.inst\n");
    job.run({"mv", "a.inst", "my.solver"});
    EXPECT_TRUE(mentions(job.run({"./my.solver"}).err, "Build that program again"));
}

TEST(Instrument, CoverageHasExactCounts) {
    const Job job;
    const Result result =
        job.run({"omnitrace-instrument", "-M", "coverage", "-E", "::", "--", annotated(), "rounds", "5"});
    EXPECT_TRUE(mentions(result.err, "function coverage ::  66.67%")) << result.err;
    const Fields covered = fields_of(contents(job.file("omnitrace-.*/coverage-.*json")));
    EXPECT_EQ(covered.find("omnitrace/coverage/details", "function", "heavy")["count"], 5);
    EXPECT_EQ(covered.find("omnitrace/coverage/details", "function", "never").text("count"), "0");
    EXPECT_TRUE(contents(job.file(".*/coverage-.*txt")).starts_with("       5  "));
    const std::string script = R"(import omnitrace, sys
c = omnitrace.coverage
both = c.concat(c.load(sys.argv[1])[1], c.load(sys.argv[1])[1])
c.save(c.get_summary(both), both, "sum")
summary, rows = c.load("sum.json")
print(c.get_top(rows, 1)[0].count, c.get_bottom(rows)[0].function, summary.size, summary.get_uncovered_functions())
)";
    const Result summed = job.run({"PYTHONPATH=" + (compat_prefix() / "lib/python/site-packages").string(), "python3",
                                   "-c", script, job.file(".*/coverage-.*json")});
    EXPECT_EQ(summed.out, "10 never 3 {'never'}\n") << summed.err;
}

TEST(Causal, ResultsAccumulateAndOpenAgain) {
    const Job job;
    const Words program = {"--", annotated(), "rounds", "900"};
    EXPECT_EQ(job.run(Words{"rocprof-sys-causal", "-F", "heavy", "-s", "0,50"} + program).status, 3);
    const Report first = report({job.file(".*/causal/experiments.fulcrum")});
    EXPECT_NEAR(report({job.file(".*/causal/experiments.coz")}).gain_in("inner", "latency", "heavy", 50).gain,
                first.gain_in("inner", "latency", "heavy", 50).gain, 0.5);
    EXPECT_GT(first.gain_in("round", "throughput", "heavy", 50).experiments, 0);
    const std::string line = std::to_string(line_marked("annotated.cpp", "heavy line"));
    EXPECT_TRUE(mentions(
        job.run(Words{"rocprof-sys-causal", "-m", "line", "-S", "annotated\\.cpp:(" + line + ")", "-s", "50"} + program)
            .err,
        "--line annotated.cpp:" + line));
    const Fields both = fields_of(contents(job.file(".*/causal/experiments.json")));
    EXPECT_EQ(both.text("rocprofsys/causal/records/0/experiments/0/selection/info/dfunc"), "heavy");
    EXPECT_EQ(both.text("rocprofsys/causal/records/1/experiments/0/selection/info/line"), line);
    EXPECT_TRUE(
        mentions(job.run({"rocprof-sys-causal", "-n", "2", "-s", "0,10", "20-30", "-F", "a", "b", "--", "true"}).err,
                 "--speedups 10,20,25,30 --runs 8"));
}

TEST(Coz, RunsAndPlots) {
    const Job job;
    const std::string line = "annotated.cpp:" + std::to_string(line_marked("annotated.cpp", "heavy line"));
    const std::string libraries = "LD_LIBRARY_PATH=" + (compat_prefix() / "lib").string();
    EXPECT_EQ(job.run({libraries, "coz", "run", "-s", "%/annotated.cpp", "--fixed-line", line, "--fixed-speedup", "50",
                       "---", annotated(), "rounds", "900"})
                  .status,
              3);
    EXPECT_TRUE(contents(job.file("profile.jsonl")).starts_with(R"({"type":"startup")"));
    const std::string plotted = job.run({"coz", "plot", "--text"}).out;
    for (const std::string& part : Words{line, "\"coz round\""}) EXPECT_TRUE(mentions(plotted, part));
    EXPECT_EQ(plotted, job.run({fulcrum_path(), "report", "profile.fulcrum"}).out);
    job.run({"cp", "profile.jsonl", "moved.jsonl"});
    EXPECT_TRUE(
        mentions(job.run({"coz", "plot", "--text", "-i", "profile.jsonl", "-i", "moved.jsonl"}).out, "moved.jsonl"));
    EXPECT_TRUE(mentions(job.run({"coz", "plot", "--no-browser", "-p", "80"}).err, "-p has no equivalent"));
    EXPECT_TRUE(mentions(contents(job.file("profile.html")), "<html"));
}

TEST(Coz, ItsOwnProfilesOpen) {
    std::string text = "\xef\xbb\xbfstartup\ttime=1\r\n";
    for (const char* row :
         {"0.00\tduration=1000000", "0.00\tduration=1000000", "0.50\tduration=790000", "0.50\tduration=810000"})
        text += std::string("experiment\tselected=/src/a.c:7\tspeedup=") + row +
                "\tselected-samples=9\r\nthroughput-point\tname=p\tdelta=10\r\n";
    write_file(scratch() / "old.coz", text + "experiment\tselected=/src/a.c:7\tspee");
    const Report old = report({"old.coz"});
    ASSERT_EQ(old.gains.size(), 1);
    EXPECT_NEAR(old.gains[0].gain, 20, 0.1);
    EXPECT_EQ(old.gains[0].line, 7);
    EXPECT_TRUE(mentions(old.warnings, "10"));
}

}  // namespace
}  // namespace fulcrum::testing
