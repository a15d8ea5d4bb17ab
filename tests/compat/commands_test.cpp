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
    EXPECT_TRUE(mentions(contents(job.file(folder + R"(wall_clock-\d+\.txt)")),
                         "| |0>>> |_inner |    20 |     1 | wall_clock | sec "));
    EXPECT_EQ(fields_of(contents(
                  job.file(folder + R"(wall_clock-\d+\.json)")))["timemory/wall_clock/ranks/0/graph/0/entry/laps"],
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
                         "--frequency 90 --delay 2"));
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
        job.file(".*/perfetto-trace-0.proto");
        EXPECT_TRUE(mentions(contents(job.file(".*/wall_clock-1.txt")), "MPI_Allreduce"));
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
        const std::string profile = contents(job.file(folder + "/.*/wall_clock-.*txt"));
        EXPECT_TRUE(mentions(profile, "| |0>>> heavy   |     7 |"));
        EXPECT_FALSE(mentions(profile, "light"));
    }
    EXPECT_TRUE(mentions(job.run({"rocprof-sys-instrument", "-o", annotated(), "--", annotated()}).err,
                         "is the program itself"));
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
    job.run({"omnitrace-instrument", "-M", "coverage", "--", annotated(), "rounds", "5"});
    const Fields covered = fields_of(contents(job.file("omnitrace-.*/coverage-.*json")));
    EXPECT_EQ(covered.find("omnitrace/coverage/details", "function", "heavy")["count"], 5);
    EXPECT_EQ(covered.find("omnitrace/coverage/details", "function", "never").text("count"), "0");
    EXPECT_TRUE(contents(job.file(".*/coverage-.*txt")).starts_with("       5  "));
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
