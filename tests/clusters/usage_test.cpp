#include <gtest/gtest.h>

#include "support/clusters.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

TEST(Metrics, AreInTheReportAndOnTheTimeline) {
    const bool tells_frequency = run({"grep", "-q", "^cpu MHz", "/proc/cpuinfo"}).status == 0 ||
                                 std::filesystem::exists("/sys/devices/system/cpu/cpu0/cpufreq");
    for (const char* mode : {"sample", "trace"}) {
        const Path recording = profile({mode}, {build("uses.cpp")}).recording;
        const TraceReport found = trace_report({recording});
        EXPECT_NEAR(found["metrics/peak_memory_bytes"], 170e6, 15e6);
        EXPECT_NEAR(found["metrics/minor_faults"], 41'000, 1500);
        EXPECT_GE(found["metrics/voluntary_switches"], 200);
        EXPECT_GE(found["metrics/processor_seconds"], 0.3);
        EXPECT_GE(found["metrics/loopback_bytes"], 1e6);
        if (tells_frequency) {
            EXPECT_GT(found["metrics/frequency_hertz"], 1e8);
        }
        EXPECT_TRUE(mentions(must({fulcrum_path(), "report", recording}), "minor page faults"));
        const Path database = fresh_path("metrics.sqlite");
        must({fulcrum_path(), "export", recording, "--format", "sqlite", "-o", database});
        EXPECT_NEAR(std::stod(must({"sqlite3", database, "select max(value) from metrics where name = 'memory, MB'"})),
                    170, 15);
    }
}

TEST(Metrics, BytesWrittenToDiskAreTheKernelsCount) {
    const Profiled run =
        profile({"sample"}, {"sh", "-c", "head -c 8M /dev/zero >written; grep ^write_bytes /proc/$$/io"});
    EXPECT_NEAR(trace_report({run.recording})["metrics/disk_written_bytes"], last_number(run.out), 1 << 20);
}

TEST(Events, AreCountedByFunctionLineAndRegion) {
    REQUIRE_PERF();
    const Path installed = install("events");
    const Traced run = trace({"--events", "page-faults:period=199,task-clock"}, {build("uses.cpp")},
                             as_ordinary_user() + Words{installed});
    const Fields faults = run.list("events").at(0);
    EXPECT_NEAR(faults["count"], 41'000, 1500);
    EXPECT_NEAR(faults.find("functions", "name", "touches_many")["self"], 30'000, 3000);
    EXPECT_NEAR(faults.find("functions", "name", "touches_few")["self"], 10'000, 2000);
    EXPECT_NEAR(faults.find("regions", "name", "many")["total"], 30'000, 3000);
    EXPECT_EQ(faults["lines/0/line"], line_marked("uses.cpp", "many"));
    EXPECT_GT(run.list("events").at(1).find("functions", "name", "main")["total"], 2e8);
}

TEST(Events, ThatCannotBeCountedAreRefusedWithTheReason) {
    REQUIRE_PERF();
    const auto refusal = [](const std::string& event, const Words& launcher = {}) {
        const Result result =
            run(launcher + Words{fulcrum_path(), "sample", "-o", fresh_path("none"), "--events", event, "--", "true"});
        EXPECT_EQ(result.status, 125);
        return result.err;
    };
    EXPECT_TRUE(mentions(refusal("no-such-event"), "`fulcrum doctor` lists"));
    EXPECT_TRUE(mentions(refusal("page-faults", without_perf()), "needs perf events"));
    const std::string doctor = must({fulcrum_path(), "doctor"});
    EXPECT_TRUE(mentions(doctor, "page-faults"));
    if (!mentions(doctor, "cycles")) {
        EXPECT_TRUE(mentions(refusal("cycles"), "no such counter"));
    }
}

}  // namespace
}  // namespace fulcrum::testing
