// What the flags and settings of rocprof-sys come to, and which files they give.
#include "compat/stand_ins.h"

namespace fulcrum::testing {
namespace {

Words files_in(const Job& job) {
    Words names;
    for (const auto& entry : std::filesystem::directory_iterator(job.folder / "out")) {
        if (entry.path().stem() != "metadata" && entry.path().extension() != ".fulcrum")
            names.push_back(entry.path().filename());
    }
    std::ranges::sort(names);
    return names;
}

std::string said_by(const Words& flags, const Words& variables = {}) {
    return Job().run(variables + Words{"rocprof-sys-run"} + flags + Words{"--", "true"}).err;
}

TEST(Flags, OneThatIsRepeatedKeepsItsFirstValueAndAListGrows) {
    const Job job;
    const Result result = job.run(
        {"rocprof-sys-sample", "-f", "200", "-P", "-f", "900", "-P", "-o", "a", "-o", "b", "-o", "c", "--", "true"});
    EXPECT_EQ(result.status, 0);
    for (const char* part : {"--frequency 200 ", "-f was given several times", "only a b counts"})
        EXPECT_TRUE(mentions(result.err, part));
    EXPECT_EQ(count_of(result.err, "several times"), 2);
    job.file("a/.*/b-wall_clock-.*txt");
}

TEST(Flags, OutputFormatChoosesAllTheFiles) {
    for (const auto& [flags, files] : {std::pair<Words, Words>{{}, {"perfetto-trace.proto", "rocpd.db"}},
                                       {{"--output-format", "rocpd"}, {"rocpd.db"}},
                                       {{"--output-format=pftrace,text"}, {"perfetto-trace.pftrace", "wall_clock.txt"}},
                                       {{"--preset=profile-mpi"}, {"wall_clock.json", "wall_clock.txt"}}}) {
        const Job job;
        EXPECT_FALSE(
            mentions(job.run(plain_names() + Words{"rocprof-sys-run"} + flags + Words{"--", "true"}).err, "ignored"));
        EXPECT_EQ(files_in(job), files);
    }
    EXPECT_TRUE(mentions(said_by({"--output-format", "otf2"}), "takes one or more of pftrace"));
    EXPECT_TRUE(mentions(said_by({"--output-format", "rocpd", "-T"}), "both choose the formats"));
}

TEST(Flags, DomainsSwitchOnWhatIsOffAndNameWhatIsMissing) {
    const std::string said = said_by({"--cpu=50", "--gpu=temp,vcn_activity", "--rocm=hip,hsa", "--parallel=mpi,ucx"},
                                     {"ROCPROFSYS_PAPI_EVENTS=net:::lo:rx:byte net:::lo:tx:byte"});
    for (const char* part :
         {"--api ucx --sample --frequency 50 --interfaces lo --", "--gpu vcn_activity has no", "--rocm hsa has no"})
        EXPECT_TRUE(mentions(said, part));
    EXPECT_EQ(count_of(said, "ignored"), 2);
}

TEST(Flags, OfTwoRatesTheOneThatLosesIsNamed) {
    for (const auto& [flags, loser] :
         {std::pair<Words, std::string>{{"-f", "100", "--sample-cputime", "500"}, "-f has no"},
          {{"--sample-cputime", "500", "--sample-realtime", "10"}, "10 of --sample-realtime has no"}}) {
        const std::string said = said_by(flags);
        EXPECT_TRUE(mentions(said, "--frequency 500 "));
        EXPECT_TRUE(mentions(said, loser));
        EXPECT_EQ(count_of(said, "ignored"), 1);
    }
}

TEST(Flags, ValuesAreTakenAsTheOriginalTakesThem) {
    const std::string said =
        said_by({"--periods", "0.01:2:1", "-I", "amd-smi"},
                {"ROCPROFSYS_USE_SAMPLING=2", "ROCPROFSYS_SAMPLING_DURATION=-1", "ROCPROFSYS_AMD_SMI_METRICS=busy,temp",
                 "ROCPROFSYS_ROCM_DOMAINS=hip_runtime_api,scratch_memory"});
    for (const char* part :
         {"--delay 0.01 --duration 2 ", "--sample ", "scratch_memory in ROCPROFSYS_ROCM_DOMAINS has no"})
        EXPECT_TRUE(mentions(said, part));
    EXPECT_EQ(count_of(said, "ignored"), 1);
}

TEST(Flags, APeriodBeatsTheVariablesAndIsExported) {
    EXPECT_TRUE(mentions(said_by({"--trace-periods", "0.01:2"}, {"ROCPROFSYS_TRACE_DURATION=5"}), "--duration 2 "));
    const Result exported = Job().run({"rocprof-sys-run", "--trace-periods", "1:2", "--export-config"});
    EXPECT_EQ(fields_of(exported.out)["advanced/trace_duration_sec/value"], 2);
}

TEST(Flags, AFormerNameYieldsAndConfigFilesCanBeSuppressed) {
    const Path config = fresh_path("both.cfg");
    write_file(config, "ROCPROFSYS_TRACE = on\nROCPROFSYS_USE_PERFETTO = off\nROCPROFSYS_USE_ROCPD = off\n");
    for (const auto& [suppressed, files] : {std::pair<std::string, Words>{"off", {"perfetto-trace.proto"}},
                                            {"on", {"perfetto-trace.proto", "rocpd.db"}}}) {
        const Job job;
        job.run(plain_names() +
                Words{"ROCPROFSYS_SUPPRESS_CONFIG=" + suppressed, "rocprof-sys-run", "-c", config, "--", "true"});
        EXPECT_EQ(files_in(job), files);
    }
}

TEST(Presets, GiveWayToFlagsAndVariables) {
    EXPECT_TRUE(mentions(said_by({"--preset", "balanced"}), "--frequency 50 "));
    EXPECT_TRUE(mentions(said_by({"--balanced"}, {"ROCPROFSYS_SAMPLING_FREQ=70"}), "--frequency 70 "));
    EXPECT_TRUE(mentions(said_by({"--preset=trace-hw-counters"}), "ROCM_EVENTS"));
    EXPECT_TRUE(mentions(said_by({"--balanced", "--detailed"}), "a run takes one"));
    EXPECT_TRUE(mentions(said_by({"--preset=balance"}), "no preset balance"));
    EXPECT_TRUE(mentions(Job().run({"rocprof-sys-sample", "--list-presets"}).out, "profile-only"));
}

TEST(Presets, FilesAreWrittenAndRead) {
    const Job job;
    EXPECT_EQ(job.run({"rocprof-sys-run", "--preset=detailed", "--cpu=77", "--export-config=mine.json"}).status, 0);
    const std::string said = job.run({"rocprof-sys-run", "--preset=mine.json", "--", "true"}).err;
    EXPECT_TRUE(mentions(said, "--frequency 77 "));
    EXPECT_FALSE(mentions(said, "ignored"));
    EXPECT_TRUE(
        mentions(said_by({"--preset=mine"}, {"ROCPROFSYS_PRESET_DIR=" + job.folder.string()}), "--frequency 77 "));
    write_file(
        job.folder / "typed.json",
        "\xef\xbb\xbf"
        R"({"metadata": {"name": "x"}, "sampling": {"enabled": true, "frequency_hz": 33, "ainics": {"value": "all"}},
                   "domains": {"rocm": {"api_domains": {"hsa_api": {"enabled": true}, "marker_api": {"enabled": true}}}}})");
    const std::string typed = job.run({"rocprof-sys-run", "--preset", "./typed.json", "--", "true"}).err;
    for (const char* part : {"--frequency 33 ", "/sampling/ainics", "hsa_api"}) EXPECT_TRUE(mentions(typed, part));
    EXPECT_EQ(count_of(typed, "ignored"), 2);
}

TEST(Settings, AStrictConfigRefusesAKeyThatIsNoSetting) {
    write_file(scratch() / "odd.cfg", "ROCPROFSYS_NEWER = 1\nFOOBAR = ON\n");
    EXPECT_TRUE(
        mentions(said_by({"-c", scratch() / "odd.cfg"}, {"ROCPROFSYS_STRICT_CONFIG=on"}), "odd.cfg:2) is no setting"));
    EXPECT_EQ(count_of(said_by({"-c", scratch() / "odd.cfg"}), "ignored"), 2);
}

TEST(Settings, PythonsConfigFileAddsToThatOfTheEnvironment) {
    write_file(scratch() / "earlier.cfg", "ROCPROFSYS_USE_SAMPLING = on\nROCPROFSYS_SAMPLING_FREQ = 40\n");
    write_file(scratch() / "later.cfg", "ROCPROFSYS_SAMPLING_FREQ = 60\n");
    write_file(scratch() / "idle.py", "");
    const Result result = Job().run({"ROCPROFSYS_CONFIG_FILE=" + (scratch() / "earlier.cfg").string(),
                                     "rocprof-sys-python", "-c", scratch() / "later.cfg", "--", scratch() / "idle.py"});
    EXPECT_TRUE(mentions(result.err, "--sample --frequency 60 "));
}

TEST(Settings, SamplingDelayPutsOffOnlyTheSamples) {
    const Job job;
    job.run(plain_names() +
            Words{"ROCPROFSYS_SAMPLING_DELAY=600", "rocprof-sys-sample", "--", annotated(), "rounds", "50"});
    const Path database = job.file("out/rocpd.db");
    EXPECT_EQ(query(database, "SELECT count(*) FROM regions"), "100\n");
    EXPECT_EQ(query(database, "SELECT count(*) FROM samples WHERE category = 'timer_sampling'"), "0\n");
}

TEST(Settings, EndToEndSaysThatOneRunIsTooFew) {
    EXPECT_TRUE(mentions(Job().run({"rocprof-sys-causal", "-e", "--", "true"}).err, "-e compares whole runs"));
}

TEST(Attach, StaysUntilEnterAndTracesWhatInstrumentChooses) {
    const Path program = build_text("looping.c", R"(#include <stdio.h>
#include <unistd.h>
void turn(void) { usleep(1000); }
int main(void) { puts("up"); fflush(stdout); for (int i = 0; i < 60000; ++i) turn(); }
)",
                                    {"gcc", "-O0", "-g"});
    const Job job;
    const Result result = job.run(Words{"ROCPROFSYS_TIME_OUTPUT=off", "ROCPROFSYS_USE_PID=off", "sh", "-c", R"(mkfifo up
"$0" >up & read line <up
(for i in $(seq 600); do [ -e first/profile.fulcrum ] || sleep 0.05; done; sleep 1; echo) | rocprof-sys-attach -p $! -o first -F rocpd
rocprof-sys-attach -p $! -o first -F rocpd -d 0.1
ROCPROFSYS_OUTPUT_PATH=second ROCPROFSYS_USE_PID=on ROCPROFSYS_TRACE_DURATION=0.5 rocprof-sys-instrument -p $! -R turn
mv second/rocpd-$!.db second/rocpd.db
kill $! && echo alive)",
                                        program});
    EXPECT_EQ(result.out, "alive\n") << result.err;
    EXPECT_TRUE(mentions(query(job.file("first/rocpd.db"), "SELECT extdata FROM samples"), "\"turn\""));
    job.file("first/session-2/rocpd.db");
    EXPECT_EQ(query(job.file("second/rocpd.db"), "SELECT DISTINCT name FROM regions"), "turn\n");
}

}  // namespace
}  // namespace fulcrum::testing
