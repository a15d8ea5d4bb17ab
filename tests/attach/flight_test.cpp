// --last, and the copies that are saved of it.
#include <csignal>

#include "support/expect.h"
#include "support/service.h"

namespace fulcrum::testing {
namespace {

TEST(Last, KeepsTheNewestSamples) {
    const Path program = build_text("phases.c", R"(#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
static volatile int sink;
static __attribute__((noinline)) void wander(unsigned path, int depth) {
    if (depth == 0) for (int i = 0; i < 20000; ++i) sink = i;
    else if (path & 1) wander(path / 2, depth - 1), sink = 1;
    else sink = 2, wander(path / 2, depth - 1), sink = 3;
}
static __attribute__((noinline)) void early(void) { while (clock() < CLOCKS_PER_SEC / 20) wander(rand(), 30); }
static __attribute__((noinline)) void late(const char* recording) {
    struct stat now;
    // Until the file has been shortened twice.
    for (long size = 0, times = 0; times < 2 && stat(recording, &now) == 0; size = now.st_size) {
        times += now.st_size < size;
        for (int i = 0; i < 100; ++i) wander(rand(), 300 + rand() % 300);
    }
}
int main(int count, char** words) {
    early();
    late(words[1]);
    sink = count;
}
)",
                                    {"gcc", "-O1", "-g"});
    const Path recording = fresh_path("last.fulcrum");
    must(
        {fulcrum_path(), "sample", "--last", "256K", "--frequency", "2000", "-o", recording, "--", program, recording});
    const Report found = report({recording});
    EXPECT_LE(std::filesystem::file_size(recording), 256 * 1024);
    EXPECT_FALSE(found.has_function("early"));
    EXPECT_GT(found.function("wander").total, 0);
    EXPECT_GE(found.function("late").total, found.function("wander").total) << "the stacks that are left are whole";
    EXPECT_TRUE(mentions(found.warnings, "--last dropped"));
}

Path saved_copy(const Path& recording) { return Path(recording).replace_extension("saved1.fulcrum"); }

TEST(Last, SavesAWholeRecordingOnCommand) {
    Service service({service_program(), "rounds"});
    const Path recording = fresh_path("flight.fulcrum");
    Command flight(service.attach({"trace", "--last", "1M"}, recording));
    ASSERT_TRUE(eventually([&] {
        return static_cast<bool>(mentions(run({fulcrum_path(), "report", recording}).out, "shorter"));
    }));
    ASSERT_EQ(must({fulcrum_path(), "save", recording}), saved_copy(recording).string() + "\n");
    const TraceReport copy = trace_report({saved_copy(recording)});
    EXPECT_GT(copy.function("shorter")["calls"], 0);
    EXPECT_EQ(copy.text("complete"), "true");
    EXPECT_TRUE(mentions(must({fulcrum_path(), "save", recording}), "saved2"));

    kill(flight.pid(), SIGINT);
    flight.finish();
    EXPECT_TRUE(mentions(run({fulcrum_path(), "save", recording}).err, "no run with --last"));
}

TEST(Last, ACopyHasTheWaitsThatAreNotOver) {
    const Path recording = fresh_path("flight.fulcrum");
    const Command flight({fulcrum_path(), "trace", "--locks", "--last", "1M", "-o", recording, "--",
                          build("stuck.cpp", {"g++", "-std=c++20", "-O2", "-g"})});
    ASSERT_TRUE(flight.wait_for_output("ready"));
    // Until both threads have got stuck.
    EXPECT_TRUE(eventually([&] {
        const std::string printed = must({fulcrum_path(), "save", recording});
        double unfinished = 0;
        for (const Fields& lock : trace_report({printed.substr(0, printed.size() - 1)}).list("locks"))
            unfinished += lock["unfinished_waits"];
        return unfinished >= 2;
    }));
}

TEST(Last, SavesWhenAChildCrashesButNotWhenItIsEnded) {
    const Path recording = fresh_path("flight.fulcrum");
    const std::string script = R"(ulimit -c 0
sh -c 'sleep 0.1; kill -TERM $$'
sh -c 'echo $$; sleep 0.1; kill -SEGV $$' &
exec "$1" "$0")";
    // A shell would collect the child's status at once, and before Linux 6.15 that hides the crash.
    const Path waiter = build_text("waiter.c", R"(#include <unistd.h>
int main(int n, char** w) { for (int i = 0; i < 600 && access(w[1], F_OK) != 0; ++i) usleep(50000); }
)",
                                   {"gcc"});
    const Result crashed = run({fulcrum_path(), "sample", "--last", "1M", "-o", recording, "--", "sh", "-c", script,
                                saved_copy(recording), waiter});
    const std::string notes = report({saved_copy(recording)}).warnings;
    EXPECT_TRUE(mentions(notes, "process " + std::to_string(std::stoi(crashed.out)) + " crashed"));
    EXPECT_FALSE(mentions(notes, "Terminated"));
    EXPECT_TRUE(mentions(crashed.err, "saved1"));
}

TEST(Last, ExplainSavesASlowRequestWithItsCauseAfterTheStartIsDropped) {
    const Path program = build_text("requests.c", R"(#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
static volatile int sink;
static __attribute__((noinline)) void stalls(void) { usleep(1500000), sink = 0; }
static __attribute__((noipa)) void request(int is_slow) {
    for (int i = rand() % 2000; i > 0; --i) sink = i;
    if (is_slow) stalls();
}
static void* serve(void* files) {
    char** names = files;
    struct stat now;
    // Until the file has been shortened.
    for (long size = 0; stat(names[1], &now) == 0 && now.st_size >= size; size = now.st_size) request(0);
    request(1);
    while (access(names[2], F_OK) != 0) request(0), usleep(1000);
    return NULL;
}
int main(int count, char** words) {
    pthread_t server;
    return pthread_create(&server, NULL, serve, words) + pthread_join(server, NULL) + (count != 3);
}
)",
                                    {"gcc", "-O1", "-g"});
    const Path recording = fresh_path("flight.fulcrum");
    must({fulcrum_path(), "explain", "--latency", "request", "--last", "256K", "--save-above", "1.4", "-o", recording,
          "--", program, recording, saved_copy(recording)});
    const TraceReport copy = trace_report({saved_copy(recording)});
    EXPECT_TRUE(mentions(copy.warnings(), "--last dropped"));
    EXPECT_TRUE(mentions(copy.warnings(), "saved because a request, request, took"));
    EXPECT_GE(copy.find("critical_path", "name", "stalls")["seconds"], 1.499);
    EXPECT_GT(copy["requests/0/count"], 100);
    EXPECT_TRUE(mentions(must({fulcrum_path(), "report", recording}), "stalls"));
}

}  // namespace
}  // namespace fulcrum::testing
