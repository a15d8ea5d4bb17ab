#include <gtest/gtest.h>

#include "support/devices.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

TEST(OpenCl, CountsAndTimesKernelsAndCopies) {
    // The first run fills the cache, for which PoCL starts a linker.
    must(offload({"counted", "1"}));
    const Traced run = trace({}, offload({"counted", "40"}));
    const Fields kernel = run.find("kernels", "name", "spin");
    EXPECT_EQ(kernel["count"], 40);
    EXPECT_NEAR(kernel["seconds"], last_number(run.out), 1e-6);
    EXPECT_EQ(kernel["line"], line_marked("offload.cpp", "launch"));
    EXPECT_EQ(run.find("copies", "name", "copy to device")["bytes"], 40 << 20);
    EXPECT_EQ(run.find("copies", "name", "copy to host")["bytes"], 40'000);
    EXPECT_EQ(run.find("device_calls", "name", "clEnqueueReadBuffer").text("waits"), "true");
    EXPECT_EQ(run.warnings(), "");

    // Each read ends inside the call that waits for it, on the host's clock.
    const Path database = fresh_path("device.sqlite");
    must({fulcrum_path(), "export", run.recording, "--format", "sqlite", "-o", database});
    EXPECT_EQ(must({"sqlite3", database,
                    "select count(*) from launches l join calls host on host.thread_id = l.thread_id and host.start_ns "
                    "= l.launch_ns "
                    "join calls work on work.thread_id = l.queue_id and work.start_ns = l.start_ns where l.bytes = "
                    "1000 and work.end_ns <= host.end_ns"}),
              "40\n");
}

TEST(OpenCl, SaysWhetherTheHostOrTheDeviceHoldsThingsUp) {
    const Traced starved = trace({}, offload({"starved", "30", "1", "1", "10"}));
    EXPECT_LT(starved["devices/0/utilisation"], 45);
    EXPECT_EQ(starved["devices/0/gap_count"], 29);
    EXPECT_EQ(starved.text("devices/0/idle_during/0/function"), "after");
    EXPECT_EQ(starved.text("devices/0/gaps/20/function"), "after");
    EXPECT_EQ(starved.text("devices/0/gaps/20/launch_function"), "launch");
    EXPECT_TRUE(mentions(starved.err, "the host holds it up, most of all in after"));
    EXPECT_TRUE(mentions(trace({}, offload({"overlapped", "15", "15", "0.02", "0.02"})).err, "it sets the pace"));
}

TEST(OpenCl, TheProgramDoesNotSeeTheProfiling) {
    const Traced run = trace({}, offload({"looks_around"}));
    EXPECT_EQ(run.out, must(offload({"looks_around"})));
    EXPECT_EQ(run.find("device_calls", "name", "clEnqueueReadBuffer")["failures"], 1);
    EXPECT_FALSE(run.has("copies"));
}

TEST(OpenCl, LosesNoneOfManyLaunches) {
    EXPECT_EQ(trace({}, offload({"flood", "30000"})).find("kernels", "name", "spin")["count"], 30'000);
}

}  // namespace
}  // namespace fulcrum::testing
