// Frames have the program's own names, files and lines, launched or attached. The benchmark has the exact shares.
#include "support/languages.h"

#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

void expect_split(const Report& found, const Split& split) {
    const Row large = found.function(split.prefix + "large");
    EXPECT_GT(large.total, found.function(split.prefix + "small").total);
    EXPECT_GT(found.function(split.prefix + "spin").total, large.total);
    EXPECT_EQ(large.callers, Words{split.prefix + "main"});
    EXPECT_TRUE(large.file.ends_with(split.source)) << large.file;
    const int marked = line_marked(split.source, "large");
    const auto is_marked = [&](const Row& line) { return line.file == large.file && line.line == marked; };
    const auto line = std::ranges::find_if(found.lines, is_marked);
    ASSERT_NE(line, found.lines.end());
    EXPECT_GT(line->total, large.total / 2);
}

TEST(Languages, StrippedGoHasNamesLinesAndWholeStacks) {
    REQUIRE_PERF();
    const Split split = split_in_go();
    const Report found = profile({"sample"}, split.command + Words{"100"}).report;
    expect_split(found, split);
    EXPECT_EQ(found.function("main.mix").callers, Words{"main.spin"}) << "it is inlined";
    EXPECT_GT(found.share_of_stacks("runtime.main"), 0.8);
}

TEST(Languages, JavaNeedsNoFlagsCompiledOrInterpreted) {
    REQUIRE_PERF();
    const Split split = split_in_java();
    const Profiled run = profile({"sample"}, split.command + Words{"100"});
    EXPECT_EQ(run.out, must(split.command + Words{"100"}));
    expect_split(run.report, split);
    EXPECT_GE(run.report.function("JavaMain").total, 0.9 * run.report.function("Split.spin").total);
    Words interpreted = split.command + Words{"6"};
    interpreted.insert(interpreted.begin() + 1, "-Xint");
    expect_split(profile({"sample"}, interpreted).report, split);
    expect_split(sampled_by_pid(split.command + Words{"9000"}, "1"), split);
}

TEST(Languages, NodeNeedsNoFlagsAndShowsNone) {
    Split split = split_in_node();
    const Path folder = fresh_path("empty");
    std::filesystem::create_directory(folder);
    // Where `spin` is inlined, only its caller has a name.
    const Profiled run = profile({"sample"}, Words{"sh", "-c", R"(cd "$0" && echo $$ >&2 && exec "$@")", folder, "node",
                                                   "--no-turbo-inlining", split.command[1], "60"});
    EXPECT_EQ(run.out, must({"node", "--no-turbo-inlining", split.command[1], "60"}));
    expect_split(run.report, split);
    EXPECT_TRUE(std::filesystem::is_empty(folder));
    EXPECT_FALSE(std::filesystem::exists("/tmp/perf-" + std::to_string(std::stoi(run.err)) + ".map"));
}

TEST(Languages, NodeKeepsItsOwnLogAndCanBeLeftAlone) {
    const Path folder = fresh_path("logs");
    std::filesystem::create_directory(folder);
    profile({"sample"}, {"env", "-C", folder, "node", "--log_deopt", "-e", "0"});
    EXPECT_FALSE(std::filesystem::is_empty(folder));
    const Words tag = {"node", "-p", "v8.cachedDataVersionTag()"};
    EXPECT_EQ(profile({"sample", "--node", "off"}, tag).out, must(tag));
}

TEST(Languages, JitdumpGivesLines) {
    const Path folder = fresh_path("dumps");
    std::filesystem::create_directory(folder);
    const Path script = folder / "dumped.js";
    write_file(script,
               "function spin() {\n let sum = 1;\n for (let i = 0; i < 1e6; i++) sum = Math.imul(sum, 31) ^ i;\n"
               " return sum;\n}\nfor (let i = 0; i < 400; i++) spin();\n");
    const Report found =
        profile({"sample"}, {"env", "-C", folder, "node", "--perf-prof", "--no-turbo-inlining", script}).report;
    ASSERT_FALSE(found.lines.empty());
    const Row hottest = *std::ranges::max_element(found.lines, {}, &Row::self);
    EXPECT_EQ(std::pair(hottest.file, hottest.line), std::pair(script.string(), 3));
}

TEST(Languages, AttachedPythonHasItsFrames) {
    REQUIRE_PERF();
    for (const Path& python : {pythons().front(), pythons().back()}) {
        SCOPED_TRACE(python);
        const Split split = split_in_python(python);
        const Report found = sampled_by_pid(split.command + Words{"9000"}, "1");
        expect_split(found, split);
        EXPECT_GT(found.function("Thread.join").wait, 0.5);
    }
}

TEST(Languages, PythonNeedsNoGil) {
    REQUIRE(std::filesystem::exists(installed_python("3.14t")), "scripts/set-up could not install Python 3.14t");
    const Split split = split_in_python(installed_python("3.14t"));
    expect_split(profile({"sample"}, split.command + Words{"60"}).report, split);
    EXPECT_EQ(trace({}, split.command + Words{"2"}).function("spin")["calls"], 6);
}

TEST(Languages, ThreadsBeginAtTheirOwnFunction) {
    const Path program = build_text("started.c", R"(#include <pthread.h>
#include <time.h>
static void* own_start(void* unused) {
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; ++i) {}
    return unused;
}
int main(void) {
    pthread_t thread;
    return pthread_create(&thread, 0, own_start, 0) || pthread_join(thread, 0);
}
)",
                                    {"gcc", "-O2", "-g"});
    EXPECT_EQ(profile({"sample"}, {program}).report.function("own_start").callers, Words{});
}

}  // namespace
}  // namespace fulcrum::testing
