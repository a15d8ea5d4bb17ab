// Processes that are already running: sample --pid, top and dump.
#include <csignal>

#include "support/expect.h"
#include "support/languages.h"

namespace fulcrum::testing {
namespace {

TEST(Attach, SamplesARunningProcessAndLeavesItAsItWas) {
    REQUIRE_PERF();
    const Path stop = fresh_path("stop");
    const Path recording = fresh_path("attached.fulcrum");
    Command program(as_ordinary_user() + Words{build("hard_to_see.cpp"), "until_told", stop});
    ASSERT_TRUE(program.wait_for_output("ready"));
    const Path maps = "/proc/" + std::to_string(program.pid()) + "/maps";

    must(as_ordinary_user() +
         Words{install("user"), "sample", "-o", recording, "--pid", std::to_string(program.pid()), "--duration", "1"});
    const Report found = report({recording});
    EXPECT_GT(found.share_of_stacks("busy"), 0.8);
    EXPECT_GT(found.share_of_stacks("main"), 0.8);
    EXPECT_GE(found.seconds, 0.99);
    EXPECT_LT(found.seconds, 3);
    EXPECT_GT(std::max(found.threads.at(0).wait, found.threads.at(1).wait), 0.7);
    EXPECT_EQ(found.command.at(1), "until_told");
    EXPECT_FALSE(found.exit.has_value());

    EXPECT_EQ(contents(maps).find("fulcrum-runtime"), std::string::npos);
    write_file(stop, "");
    EXPECT_EQ(program.finish().status, 0);
}

TEST(Attach, CtrlCEndsOnlyTheRecording) {
    REQUIRE_PERF();
    const Path stop = fresh_path("stop");
    const Path recording = fresh_path("attached.fulcrum");
    Command program({build("hard_to_see.cpp"), "until_told", stop});
    ASSERT_TRUE(program.wait_for_output("ready"));
    Command fulcrum({fulcrum_path(), "sample", "-o", recording, "--pid", std::to_string(program.pid())});
    ASSERT_TRUE(eventually([&] {
        return static_cast<bool>(mentions(run({fulcrum_path(), "report", recording}).out, "busy"));
    }));
    kill(fulcrum.pid(), SIGINT);
    EXPECT_EQ(fulcrum.finish().status, 0);
    EXPECT_TRUE(report({recording}).complete);
    write_file(stop, "");
    EXPECT_EQ(program.finish().status, 0);
}

TEST(Attach, RefusalNamesItsCause) {
    const Command program({"sleep", "20"});
    const Result refused =
        run(without_perf() + Words{fulcrum_path(), "sample", "-o", "refused", "--pid", std::to_string(program.pid())});
    EXPECT_EQ(refused.status, 125);
    EXPECT_TRUE(mentions(refused.err, "seccomp"));
    EXPECT_FALSE(std::filesystem::exists(scratch() / "refused"));
    EXPECT_TRUE(mentions(run({fulcrum_path(), "sample", "--pid", "2147483647"}).err, "no running process"));
}

TEST(Attach, FollowsTheChildrenThatItFinds) {
    REQUIRE_PERF();
    const Words worker = {build("hard_to_see.cpp"), "until_told", fresh_path("stop")};
    const Report found = sampled_by_pid(Words{"sh", "-c", R"(sh -c '"$@"; true' sh "$@"; true)", "sh"} + worker, "0.5");
    EXPECT_GT(found.share_of_stacks("busy"), 0.8);
    EXPECT_LT(found.processor_time(), 1.5 * found.seconds) << "no thread is followed twice";
}

TEST(Attach, NamesCodeThatWasMovedToAnonymousMemory) {
    REQUIRE_PERF();
    const Path program = build_text("moved.c", R"(#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void) {
    char* page = (char*)((long)main & -4096);
    char* copy = memcpy(mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page, 4096);
    mprotect(copy, 4096, PROT_READ | PROT_EXEC);
    if (mremap(copy, 4096, 4096, MREMAP_FIXED | MREMAP_MAYMOVE, page) != page || write(1, "ready", 5) < 0) return 1;
    for (;;) {}
}
)",
                                    {"gcc", "-O2", "-g"});
    EXPECT_GT(sampled_by_pid({program}, "0.3").share_of_stacks("main"), 0.8);
}

TEST(Attach, ReadsAContainerThroughItsOwnRootAndIds) {
    REQUIRE_PERF();
    REQUIRE_NAMESPACES();
    const Split split = split_in_python();
    const Words contained = {"unshare",
                             "--map-root-user",
                             "--mount",
                             "--pid",
                             "--fork",
                             "--kill-child",
                             "sh",
                             "-c",
                             R"(mount -t tmpfs none /mnt && cp "$0" /mnt/python3 && exec /mnt/python3 "$@")"};
    EXPECT_GT(sampled_by_pid(contained + split.command + Words{"9000"}, "0.5").share("spin"), 0.5);
}

// Once every thread has got stuck.
std::string dump_of(const Words& arguments, const Words& launcher = {}) {
    const Command program(Words{build("stuck.cpp", {"g++", "-std=c++20", "-O2", "-g"})} + arguments);
    EXPECT_TRUE(program.wait_for_output("ready"));
    const Path tasks = "/proc/" + std::to_string(program.pid()) + "/task";
    EXPECT_TRUE(eventually([&] {
        return std::ranges::count_if(std::filesystem::directory_iterator(tasks), [](const Path& task) {
                   return static_cast<bool>(mentions(contents(task / "stat"), ") S "));
               }) == 3;
    }));
    return must(launcher + Words{fulcrum_path(), "dump", "--pid", std::to_string(program.pid())});
}

TEST(Dump, NamesHoldersAndADeadlock) {
    REQUIRE_PERF();
    const std::string text = dump_of({});
    for (const char* part :
         {"Deadlock", "(teller) waits for the read-write lock at", "(auditor) holds",
          "(auditor) waits for the mutex at", "(teller) holds", "(teller) to end", ": running", "crunch"})
        EXPECT_TRUE(mentions(text, part));
    EXPECT_TRUE(mentions(text, "stuck.cpp:" + std::to_string(line_marked("stuck.cpp", "transfer"))));
}

TEST(Dump, ATimeLimitIsNoDeadlockAndWaitsNeedNoPerf) {
    const std::string text = dump_of({"timed"}, without_perf());
    EXPECT_FALSE(mentions(text, "Deadlock"));
    for (const char* part : {"(teller) holds", "transfer", "Threads that are running have no stacks"})
        EXPECT_TRUE(mentions(text, part));
}

TEST(Top, ShowsWorkAndWaitsUntilCtrlCAndLeavesNoFile) {
    REQUIRE_PERF();
    const Command program({build("stuck.cpp", {"g++", "-std=c++20", "-O2", "-g"})});
    ASSERT_TRUE(program.wait_for_output("ready"));
    const Path folder = fresh_path("temporary");
    std::filesystem::create_directory(folder);
    Command top({"env", "TMPDIR=" + folder.string(), fulcrum_path(), "top", "--pid", std::to_string(program.pid())});
    EXPECT_TRUE(top.wait_for_output("crunch"));
    EXPECT_TRUE(top.wait_for_output("transfer"));
    kill(top.pid(), SIGINT);
    EXPECT_EQ(top.finish().status, 0);
    EXPECT_TRUE(std::filesystem::is_empty(folder));
    EXPECT_EQ(run({fulcrum_path(), "top"}).status, 2);
}

}  // namespace
}  // namespace fulcrum::testing
