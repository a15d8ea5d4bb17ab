// What the filters by category, by region and by rank leave in the files.
#include "compat/stand_ins.h"
#include "support/clusters.h"
#include "support/devices.h"

namespace fulcrum::testing {
namespace {

// Its helper thread is outside any region of its own.
Path staged() {
    return build_text("staged.cpp", R"(#include <pthread.h>
#include <unistd.h>
extern "C" {
int roctxRangePushA(const char*), roctxRangePop();
unsigned long roctxRangeStartA(const char*);
void roctxRangeStop(unsigned long);
void outside() { usleep(1000); }
void inside() { usleep(1000); }
void* helps(void*) { return inside(), nullptr; }
}
int main() {
    outside();
    for (int round = 0; round < 2; ++round) {
        roctxRangePushA("first stage");
        pthread_t helper;
        pthread_create(&helper, nullptr, helps, nullptr);
        pthread_join(helper, nullptr);
        roctxRangePop();
        outside();
    }
    const unsigned long range = roctxRangeStartA("second");
    inside();
    roctxRangeStop(range);
    roctxRangePushA("omp third");
    outside();
    roctxRangePop();
}
)",
                      {"g++", "-O0", "-g"}, {rocm()});
}

std::string counts_by(const std::string& column, const Job& job) {
    return query(job.file("out/rocpd.db"), "SELECT " + column + ", count(*) FROM regions GROUP BY 1");
}

TEST(Categories, ChooseWhatEveryFileHas) {
    const Words command = plain_names() + Words{"rocprof-sys-run", "-PT", "--", staged()};
    const Job all;
    all.run(command);
    EXPECT_EQ(counts_by("category", all), "pthread|4\nrocm_marker_api|4\n");

    for (const char* setting : {"ROCPROFSYS_DISABLE_CATEGORIES=pthread,process_sampling",
                                "ROCPROFSYS_ENABLE_CATEGORIES=rocm_marker_api mpi"}) {
        const Job job;
        EXPECT_FALSE(mentions(job.run(Words{setting} + command).err, "ignored"));
        EXPECT_EQ(counts_by("category", job), "rocm_marker_api|4\n");
        EXPECT_EQ(query(job.file("out/rocpd.db"), "SELECT count(*) FROM samples"), "0\n");
        for (const char* file : {"out/wall_clock.txt", "out/perfetto-trace.proto"}) {
            EXPECT_TRUE(mentions(contents(all.file(file)), "pthread_join"));
            EXPECT_FALSE(mentions(contents(job.file(file)), "pthread_join"));
            EXPECT_TRUE(mentions(contents(job.file(file)), "first stage"));
        }
    }
}

TEST(Categories, TellADevicesLibrariesAndItsWorkApart) {
    const Path program = build("hip_calls.cpp", {"g++", "-O2", "-g", no_tail_calls}, {rocm()});
    const Job job;
    job.run(plain_names() + Words{"ROCPROFSYS_DISABLE_CATEGORIES=rocm_memory_copy", "rocprof-sys-run", "--", program});
    const Path database = job.file("out/rocpd.db");
    EXPECT_EQ(query(database, "SELECT DISTINCT substr(name, 1, 3), category FROM regions ORDER BY 1"),
              "hip|rocm_hip_api\nncc|rocm_rccl_api\n");
    EXPECT_EQ(query(database, "SELECT count(*) FROM kernels WHERE name = 'relax'"), "40\n");
    EXPECT_EQ(query(database, "SELECT count(*) FROM memory_copies"), "0\n");
}

TEST(Categories, OneThatIsUnknownIsNamedAndBothSettingsAreRefused) {
    const Words command = {"ROCPROFSYS_DISABLE_CATEGORIES=vaapi", "rocprof-sys-run", "--", "true"};
    EXPECT_TRUE(mentions(Job().run(command).err, "the category vaapi has no equivalent"));
    const Result both = Job().run(Words{"ROCPROFSYS_ENABLE_CATEGORIES=mpi"} + command);
    EXPECT_NE(both.status, 0);
    EXPECT_TRUE(mentions(both.err, "both choose the categories"));
}

TEST(SelectedRegions, LeaveWhatAnyThreadBeginsWithinThem) {
    const Job job;
    job.run({"rocprof-sys-instrument", "-o", "staged.inst", "--exe-only", "--selected-regions",
             "first stage,second,fourth", "--profile", "--trace", "--", staged()});
    const Result result = job.run(plain_names() + Words{"./staged.inst"});
    EXPECT_EQ(counts_by("name", job), "first stage|2\nhelps|2\ninside|3\npthread_create|2\npthread_join|2\nsecond|1\n");
    EXPECT_EQ(count_of(result.err, "no such region"), 1);
    EXPECT_TRUE(mentions(result.err, "\"fourth\""));
    for (const char* file : {"out/wall_clock.txt", "out/perfetto-trace.proto"}) {
        EXPECT_TRUE(mentions(contents(job.file(file)), "inside"));
        EXPECT_FALSE(mentions(contents(job.file(file)), "outside"));
    }
}

// The ranks that wrote a database.
std::string writers_in(const Job& job) {
    return must({"sh", "-c", R"(cd "$0" && ls | sed -n 's/^rocpd-\(.*\)\.db$/\1/p' | xargs)", job.folder / "out"});
}

TEST(RankFilters, ChooseWhoWritesInsideAndOutsideTheLauncher) {
    const Words program = {build_with_mpi("mpich", "stages_mpi.cpp"), "1"};
    const Words tool = {"rocprof-sys-run", "--time-output", "off", "-o", "out", "--rank-filter-output", "1,7-9", "--"};
    for (const Words& words : {mpirun("mpich") + tool + program, tool + mpirun("mpich") + program}) {
        const Job job;
        const Result result = job.run(words);
        EXPECT_EQ(writers_in(job), "1\n");
        EXPECT_EQ(count_of(result.err, "names ranks that a job of 2 lacks."), 1) << result.err;
    }
}

TEST(RankFilters, ChooseWhoSpeaksAndMayGoByAVariable) {
    const std::string script = R"(export TURNED=$((1 - PMI_RANK)); exec "$@" 2>said.$PMI_RANK)";
    const Job job;
    job.run(mpirun("mpich") + Words{"sh", "-c", script, "sh", "rocprof-sys-run", "--time-output", "off", "-o", "out",
                                    "--rank-filter-id", "TURNED", "--rank-filter-logs", "0", "--rank-filter-output",
                                    "1", "--", "true"});
    EXPECT_EQ(contents(job.folder / "said.0"), "");
    EXPECT_TRUE(mentions(contents(job.folder / "said.1"), "the same as"));
    EXPECT_FALSE(mentions(contents(job.folder / "said.1"), "ignored"));
    EXPECT_EQ(writers_in(job), "0\n");
}

TEST(RankFilters, SayWhenTheyCannotApply) {
    const auto said_for = [](const char* ranks) {
        return Job().run({"rocprof-sys-run", "--rank-filter-output", ranks, "--", "true"}).err;
    };
    EXPECT_TRUE(mentions(said_for("1"), "ignored, since the run had no ranks"));
    for (const char* ranks : {"3-1", "first", "1-", "1.5"}) EXPECT_TRUE(mentions(said_for(ranks), "must list ranks"));
}

}  // namespace
}  // namespace fulcrum::testing
