// Regions, locks, files, memory and samples.
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

int line_of(const std::string& mark) { return line_marked("resources.cpp", mark); }

class Resources : public ::testing::TestWithParam<Words> {
protected:
    static Traced trace_case(const Words& options, const std::string& name) {
        Traced traced = trace(options, {build("resources.cpp", GetParam()), name});
        EXPECT_EQ(traced.status, 0) << traced.err;
        EXPECT_EQ(traced["lost_events"], 0);
        return traced;
    }
};

TEST_P(Resources, RegionsWithAnnotationsCountersAndMarks) {
    const Traced traced = trace_case({}, "regions");
    const Fields request = traced.region("request");
    EXPECT_EQ(request["calls"], 5);
    EXPECT_EQ(request.text("callers/0/name"), "phase");
    EXPECT_GE(request["slowest/0/seconds"], 0.199);
    EXPECT_EQ(request.text("slowest/0/annotations/id"), "-7");
    EXPECT_EQ(request["slowest/0/annotations/share"], 1.5);
    EXPECT_EQ(request.text("slowest/0/annotations/who"), "user \"3\"");
    EXPECT_GE(traced.region("phase")["total_seconds"], request["total_seconds"]);
    EXPECT_EQ(traced.region("thrown through")["timed_calls"], 1);
    EXPECT_LT(traced.region("thrown through")["total_seconds"], traced["seconds"] - 0.399);
    EXPECT_EQ(traced["counters/0/max"], 8);
    EXPECT_EQ(traced["counters/0/mean"], 4);
    EXPECT_EQ(traced["marks/0/count"], 5);
    EXPECT_FALSE(mentions(traced.warnings(), "Region"));
    const std::string text = must({fulcrum_path(), "report", "--top", "1000", traced.recording});
    EXPECT_TRUE(mentions(text, "id=-7 share=1.5"));
    EXPECT_FALSE(mentions(text, "fulcrum_"));
}

TEST_P(Resources, StartAndStop) {
    const Traced traced = trace_case({"--function", "^(before|while|after|in)_|starts_and_stops$"}, "stops");
    EXPECT_EQ(traced.function("before_stop")["calls"], 1);
    EXPECT_FALSE(traced.has_function("while_stopped"));
    EXPECT_EQ(traced.function("after_start")["calls"], 2);
    EXPECT_EQ(traced.function("in_other_thread")["calls"], 3);
    EXPECT_LT(traced.function("starts_and_stops")["total_seconds"], traced["seconds"] - 0.29);
    const Traced stopped = trace_case({"--stopped", "--function", "^(before|after)_"}, "stops");
    EXPECT_FALSE(stopped.has_function("before_stop"));
    EXPECT_EQ(stopped.function("after_start")["calls"], 2);
}

// The wait began a little after the other thread's sleep of 0.2 s may have.
void expect_one_wait_of_main(const Traced& traced, const Fields& lock) {
    EXPECT_EQ(lock["waits"], 1) << lock.text("kind");
    EXPECT_GT(lock["wait_seconds"], 0.1) << lock.text("kind");
    EXPECT_EQ(lock["wakes/0/to_tid"], lock["pid"]) << lock.text("kind");
    EXPECT_EQ(traced.find("threads", "tid", lock.text("wakes/0/from_tid")).text("started_by"), "thread")
        << lock.text("kind");
}

TEST_P(Resources, ContendedLocksNameTheCodeThatHeldThem) {
    const Traced traced = trace_case({"--locks"}, "locks");
    for (const char* kind : {"mutex", "rwlock", "spinlock"}) {
        expect_one_wait_of_main(traced, traced.find("locks", "kind", kind));
        EXPECT_GT(traced.find("locks", "kind", kind)["hold_seconds"], 0.199) << kind;
    }
    const Fields mutex = traced.find("locks", "kind", "mutex");
    EXPECT_GT(mutex.find("holders", "line", std::to_string(line_of("hogs the mutex")))["blocking_seconds"], 0.1);
    EXPECT_EQ(mutex.text("name"), "mutex");
    EXPECT_EQ(mutex["waiters/0/line"], line_of("wants the mutex"));
    EXPECT_EQ(traced.find("locks", "uses", "1000").text("waits"), "0");
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", traced.recording}), "held by"));
}

TEST_P(Resources, HandOversSayWhoWokeWhom) {
    const Traced traced = trace_case({"--locks"}, "hand_overs");
    for (const char* kind : {"condition", "semaphore", "barrier"})
        expect_one_wait_of_main(traced, traced.find("locks", "kind", kind));
    EXPECT_EQ(traced.find("locks", "kind", "condition")["wakers/0/line"], line_of("signals"));
    EXPECT_EQ(traced.find("locks", "kind", "barrier")["wakers/0/line"], line_of("is late"));
    EXPECT_LT(traced.find("locks", "kind", "mutex")["hold_seconds"], 0.1) << "a condition's wait lets go of it";
}

TEST_P(Resources, FilesAndSockets) {
    const Traced traced = trace_case({"--io"}, "files");
    EXPECT_EQ(std::stoi(traced.out), ENOENT);
    const auto call = [&](const char* name) { return traced.find("io", "call", name); };
    EXPECT_EQ(call("write")["calls"], 10);
    EXPECT_EQ(call("write")["bytes"], 40960);
    EXPECT_EQ(call("write")["line"], line_of("writes"));
    EXPECT_EQ(call("write").text("path"), scratch() / "traced data");
    EXPECT_EQ(call("pread")["bytes"], 100);
    EXPECT_EQ(call("fread")["bytes"], 40960);
    EXPECT_EQ(call("fsync").text("path"), call("fopen").text("path"));
    EXPECT_EQ(traced.find("io", "failures", "1").text("path"), "absent");
    EXPECT_EQ(call("printf")["bytes"], traced.out.size());
    EXPECT_EQ(call("recv")["bytes"], 70);
    EXPECT_EQ(call("send").text("path"), "[sockets]");
}

TEST_P(Resources, MemoryByCallSite) {
    const Traced traced = trace_case({"--memory"}, "memory");
    const auto site = [&](const char* function) { return traced.find("memory/sites", "function", function); };
    EXPECT_EQ(site("leaks")["leaked_bytes"], 7000);
    EXPECT_EQ(site("leaks")["line"], line_of("leaks"));
    EXPECT_EQ(traced.find("memory/leaks", "leaked_bytes", "333").text("callers/1/function"), "forgets");
    EXPECT_EQ(site("churns")["allocations"], 500);
    EXPECT_EQ(site("churns")["peak_bytes"], 100);
    EXPECT_EQ(site("peaks")["peak_bytes"], 8 << 20);
    EXPECT_EQ(site("peaks")["leaked_bytes"], 0);
    EXPECT_EQ(traced.find("memory/sites", "bytes", "6400").text("leaked_bytes"), "0");
    EXPECT_NEAR(traced["memory/peak_bytes"], 8 << 20, 1 << 18);
    EXPECT_EQ(traced.text("memory/placements/0/call"), "mbind");
    EXPECT_EQ(traced["memory/placements/0/bytes"], 1 << 20);
}

INSTANTIATE_TEST_SUITE_P(Trace, Resources, ::testing::ValuesIn(usual_builds()));

TEST(Trace, UnbalancedRegionsAreNamed) {
    const Traced traced = trace({}, {build("resources.cpp"), "unbalanced"});
    for (const char* part : {R"("stray" was popped)", R"("outer" was popped while "forgotten")", R"("homeless")",
                             R"("endless" was never)"})
        EXPECT_TRUE(mentions(traced.warnings(), part));
    EXPECT_EQ(traced.region("outer")["timed_calls"], 1);
}

TEST(Trace, AnnotationsAreKeptUpToAStatedLimit) {
    const Traced traced = trace({}, {build("resources.cpp"), "annotations"});
    EXPECT_EQ(traced.region("300")["slowest/0/annotations/key 299"], 299);
    EXPECT_TRUE(mentions(traced.warnings(), "\"5000\""));
    EXPECT_FALSE(mentions(traced.warnings(), "\"300\""));
}

TEST(Trace, LockWaitsThatAreHardToSee) {
    const auto mutex_in = [](const char* name) {
        return trace({"--locks"}, {build("resources.cpp"), name}).find("locks", "kind", "mutex");
    };
    const auto blocking = [](const Fields& mutex, const char* mark) {
        return mutex.find("holders", "line", std::to_string(line_of(mark)))["blocking_seconds"];
    };
    const Traced stopped = trace({"--locks"}, {build("resources.cpp"), "stopped_wait"});
    EXPECT_GT(blocking(stopped.find("locks", "kind", "mutex"), "takes it unrecorded"), 0.09);
    EXPECT_LT(stopped["locks/0/wait_seconds"], stopped["seconds"] - 0.19);
    EXPECT_GT(blocking(mutex_in("retake"), "signals and stays"), 0.19);
    const Fields stuck = mutex_in("deadlock");
    EXPECT_EQ(stuck["unfinished_waits"], 1);
    EXPECT_GT(stuck["wait_seconds"], 0.1);
}

TEST(Trace, ThreadsAndSamples) {
    const Traced traced = trace({"--sample"}, {build("resources.cpp"), "threads"});
    const Fields thread = traced.find("threads", "name", "cruncher");
    EXPECT_EQ(thread["creator_tid"], thread["pid"]);
    EXPECT_EQ(thread["joiner_tid"], thread["pid"]);
    EXPECT_GE(traced.function("pthread_join")["total_seconds"], 0.2);
    EXPECT_NEAR(traced.find("sampled/functions", "name", "busy")["total_seconds"], 0.3, 0.06);
    const Traced plain = trace({}, {build("resources.cpp"), "threads"});
    for (const char* key : {"sampled", "functions/0/wait_seconds", "memory"}) EXPECT_FALSE(plain.has(key)) << key;
}

// There a thread knows itself by another id than fulcrum knows it by.
TEST(Trace, CallsAndSamplesAreOfOneThreadInAPidNamespace) {
    REQUIRE_NAMESPACES();
    const Words own_pids = {"unshare", "--map-root-user", "--pid", "--fork"};
    const Traced traced = trace({"--sample"}, own_pids + Words{build("resources.cpp"), "threads"});
    const Fields thread = traced.find("threads", "name", "cruncher");
    EXPECT_EQ(thread["tid"], traced.find("sampled/threads", "name", "cruncher")["tid"]);
    EXPECT_EQ(thread["joiner_tid"], thread["pid"]);
}

TEST(Trace, HeaderIsCleanAndHarmlessEverywhere) {
    write_file(scratch() / "marks.c",
               "#include <fulcrum.h>\nint main(void) { int count = 0; FULCRUM_PUSH(\"r\"); FULCRUM_ANNOTATE_INT(\"i\", "
               "++count);"
               "FULCRUM_ANNOTATE_REAL(\"x\", 0.5f); FULCRUM_ANNOTATE_TEXT(\"t\", \"text\"); FULCRUM_COUNTER(\"c\", "
               "count); FULCRUM_MARK(\"m\");"
               "FULCRUM_STOP(); FULCRUM_START(); FULCRUM_STOP_THREAD(); FULCRUM_START_THREAD(); FULCRUM_POP(\"r\");\n"
               "#ifdef __cplusplus\nFULCRUM_REGION(\"a\"); FULCRUM_REGION(\"b\");\n#endif\nreturn count; }\n");
    for (const Words& compiler :
         {Words{"gcc", "-std=c89"}, Words{"clang", "-std=c99"}, Words{"g++", "-xc++", "-std=c++98", "-Wold-style-cast"},
          Words{"clang++", "-xc++", "-std=c++20", "-Wold-style-cast"}, Words{"gcc", "-static"},
          Words{"g++", "-xc++", "-DFULCRUM_DISABLE"}}) {
        must(compiler + Words{"-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", source_path("../../include"),
                              "marks.c", "-o", "marks"});
        const int expected = compiler.back() == "-DFULCRUM_DISABLE" ? 0 : 1;
        EXPECT_EQ(run({"./marks"}).status, expected);
        EXPECT_EQ(profile({"sample"}, {"./marks"}).status, expected);
        EXPECT_EQ(trace({}, {"./marks"}).has_region("r"), compiler.back() != "-static" && expected == 1);
    }
}

}  // namespace
}  // namespace fulcrum::testing
