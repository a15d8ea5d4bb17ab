#include <gtest/gtest.h>

#include "support/clusters.h"
#include "support/expect.h"
#include "support/tracing.h"

namespace fulcrum::testing {
namespace {

bool is_called_by(const Row& function, const std::string& caller) {
    return std::ranges::count(function.callers, caller) != 0;
}

// The other tests use those that there are.
TEST(Python, EveryVersionIsThereToTest) {
    for (const std::string& version : newer_pythons) {
        REQUIRE(std::filesystem::exists(installed_python(version)),
                "scripts/set-up could not install Python " + version);
        EXPECT_TRUE(mentions(must({installed_python(version), "--version"}), "Python " + version));
    }
}

TEST(Python, SamplesHavePythonAndNativeFramesInOneStack) {
    for (const Path& python : pythons()) {
        SCOPED_TRACE(python);
        const Report found = profile({"sample", "--frequency", "1000"}, python_program(python, {"mixed", "30"})).report;
        const Row longer = found.function("longer");
        EXPECT_EQ(longer.module, "[python]");
        EXPECT_GT(longer.total, 1.5 * found.function("shorter").total) << "it has three times the work";
        EXPECT_TRUE(is_called_by(longer, "mixed.<locals>.<lambda>"));
        EXPECT_GT(found.function("deflate").total, 0.7 * found.function("größe").total);
        EXPECT_GT(found.function("größe").total, 0.05);
        EXPECT_GT(found.function("sleeps").wait, 0.2);
        EXPECT_LT(found.function("sleeps").wait, found.seconds - longer.total);
        EXPECT_GT(found.share("mixed"), 0.6);
        const auto in_loop = [&](const Row& line) { return line.file == longer.file && line.line == longer.line + 3; };
        EXPECT_NE(std::ranges::find_if(found.lines, in_loop), found.lines.end());
    }
}

TEST(Python, ShowsWaitingForTheGil) {
    for (const Path& python : pythons()) {
        const Report found = profile({"sample"}, python_program(python, {"holds_gil"})).report;
        // The holder sleeps for as long, and that is no wait for the GIL.
        EXPECT_GT(found.function("[waiting for the GIL]").wait, 0.3) << python;
        EXPECT_LT(found.function("[waiting for the GIL]").wait, 1.5 * found.function("wants_gil").wait) << python;
        EXPECT_GT(found.function("wants_gil").wait, 0.3) << python;
    }
}

TEST(Python, TracesCallsAndRegions) {
    for (const Path& python : pythons()) {
        SCOPED_TRACE(python);
        const Traced run = trace({}, Words{"env", "PYTHONDEVMODE=1"} + python_program(python, {"calls"}));
        EXPECT_EQ(run.status, 0) << run.err;
        EXPECT_EQ(run.out, "30000 None None\n");
        EXPECT_EQ(run.function("recurses")["calls"], 30'001);
        EXPECT_EQ(run.function("fails")["calls"], 3);
        EXPECT_EQ(run.function("counts")["calls"], 1);
        EXPECT_EQ(run.function("counts").text("callers/0/name"), "calls");
        EXPECT_EQ(run.region("counting")["slowest/0/annotations/size"], 7);
        EXPECT_GT(run.region("naps")["total_seconds"], 0.0099);
        EXPECT_EQ(run["counters/0/last"], 10);
    }
}

TEST(Python, ACoroutineIsTimedOverAllItsTurns) {
    write_file(scratch() / "turns.py", R"(import asyncio, time
async def handler(pause):
    await asyncio.sleep(0)
    time.sleep(pause)
    await asyncio.sleep(0.3)
async def main():
    await asyncio.gather(handler(0), handler(0.1), handler(0))
asyncio.run(main())
)");
    for (const Path& python : {pythons().front(), pythons().back()}) {
        SCOPED_TRACE(python);
        const Traced run = trace({}, {python, scratch() / "turns.py"});
        const Fields handler = run.function("handler");
        EXPECT_EQ(handler["calls"], 3);
        EXPECT_EQ(handler["timed_calls"], 3);
        EXPECT_GE(handler["slowest/0/seconds"], 0.099);
        EXPECT_LT(handler["total_seconds"], run["seconds"] - 0.29)
            << "it leaves out the time for which they are suspended";
    }
}

TEST(Python, AwaitsHaveTheirChainsAndTheirTimes) {
    write_file(scratch() / "awaits.py", R"(import asyncio
def numbers(): yield 1
async def fetch():
    await asyncio.sleep(0.05)
async def handle():
    for _ in numbers(): await fetch()
async def stuck():
    await asyncio.Event().wait()
async def main():
    task = asyncio.create_task(stuck())
    await asyncio.gather(handle(), handle(), handle())
asyncio.new_event_loop().run_until_complete(main())
import os; os._exit(0)
)");
    for (const Path& python : pythons()) {
        SCOPED_TRACE(python);
        const Traced run = trace({}, {python, scratch() / "awaits.py"});
        const Fields fetch = run.find("awaits", "function", "fetch");
        EXPECT_EQ(fetch["count"], 3);
        EXPECT_GE(fetch["longest_seconds"], 0.04);
        EXPECT_EQ(fetch["line"], 4);
        EXPECT_EQ(fetch.text("chain/0/function"), "sleep");
        EXPECT_EQ(fetch["chain/2/line"], 6);
        EXPECT_EQ(fetch.list("chain").size(), 3);
        EXPECT_EQ(run.find("awaits", "function", "stuck")["unfinished"], 1);
        EXPECT_EQ(run.list("awaits").size(), 3) << "main waits too, and a generator does not";
    }
}

TEST(Python, ThreadsHavePythonsNames) {
    write_file(scratch() / "named.py", R"(import threading, time
class Opened(threading.Thread):
    def run(self): time.sleep(0.3)
opened = Opened(name="with a dict")
opened.__dict__ = dict(vars(opened))
threads = [opened, threading.Thread(target=time.sleep, args=[0.3], name="plain")]
for thread in threads: thread.start()
)");
    for (const Path& python : pythons()) {
        SCOPED_TRACE(python);
        const Report found = profile({"sample"}, {python, scratch() / "named.py"}).report;
        for (const char* name : {"plain", "with a dict"}) EXPECT_GT(found.thread(name).wait, 0);
    }
    EXPECT_TRUE(trace({}, {pythons()[0], scratch() / "named.py"}).has_item("threads", "name", "plain"));
}

TEST(Python, MemoryIsLaidToItsLines) {
    write_file(scratch() / "memory.py", R"(def large():
    return bytes(30_000_000)
def small():
    chain = None
    for _ in range(600_000): chain = (chain, 0)
    return chain
kept = large(), small()
)");
    for (const Path& python : {pythons().front(), pythons().back()}) {
        SCOPED_TRACE(python);
        const Fields heap = trace_report({profile({"sample"}, {python, scratch() / "memory.py"}).recording});
        EXPECT_EQ(heap.find("heap", "function", "large")["line"], 2);
        EXPECT_EQ(heap.find("heap", "function", "small")["line"], 5);
        EXPECT_GT(heap.find("heap", "function", "small")["peak_bytes"], 20e6);
        const Traced run = trace({"--memory"}, {python, scratch() / "memory.py"});
        EXPECT_EQ(run.find("memory/sites", "function", "large")["line"], 2);
    }
}

TEST(Python, GreenletsHaveStacksOfTheirOwn) {
    write_file(scratch() / "switching.py", R"(import greenlet, time
def step(): pass
def light():
    for _ in range(3):
        step()
        hub.switch()
def heavy():
    for _ in range(3):
        hub.switch()
        time.sleep(0.05)
hub = greenlet.getcurrent()
tasks = [greenlet.greenlet(light), greenlet.greenlet(heavy)]
while not tasks[1].dead:
    for task in tasks: task.switch()
)");
    REQUIRE(std::filesystem::exists(installed_python("3.14t")), "scripts/set-up could not install Python 3.14t");
    for (const Path& python : {pythons().front(), installed_python("3.14t")}) {
        SCOPED_TRACE(python);
        const Traced run = trace({"--file", "switching"}, {python, scratch() / "switching.py"});
        ASSERT_EQ(run.status, 0) << run.err;
        EXPECT_EQ(run.function("step").find("callers", "name", "light")["calls"], 3);
        EXPECT_FALSE(run.function("heavy").has("callers/0/name"));
        EXPECT_GE(run.function("heavy")["total_seconds"], 0.149);
        EXPECT_EQ(run.find("awaits", "function", "light")["count"], 3);
        EXPECT_GE(run.find("awaits", "function", "light")["seconds"], 0.099);
        EXPECT_LT(run.function("light")["total_seconds"], run["seconds"] - 0.149);
    }
}

TEST(Python, GreenletsWaitWhileALoopInCRuns) {
    write_file(scratch() / "looping.py", R"(import functools, greenlet, operator, time
def task():
    for _ in range(3): hub.switch()
hub = greenlet.getcurrent()
resume = greenlet.greenlet(task).switch
list(map(operator.call, [resume] + [functools.partial(time.sleep, 0.05), resume] * 3))
)");
    REQUIRE(std::filesystem::exists(installed_python("3.14t")), "scripts/set-up could not install Python 3.14t");
    for (const Path& python : {pythons().front(), installed_python("3.14t")}) {
        SCOPED_TRACE(python);
        const Traced run = trace({"--file", "looping"}, {python, scratch() / "looping.py"});
        ASSERT_EQ(run.status, 0) << run.err;
        EXPECT_EQ(run.find("awaits", "function", "task")["count"], 3);
        EXPECT_GE(run.find("awaits", "function", "task")["seconds"], 0.149);
    }
}

TEST(Python, GeneratedFunctionsKeepTheirOwnNames) {
    for (const Path& python : {pythons().front(), pythons().back()}) {
        SCOPED_TRACE(python);
        const Traced run = trace({"--sample", "--function", "^made_"}, python_program(python, {"generated", "6"}));
        for (const char* name : {"made_00", "made_03", "made_04", "made_05"}) {
            EXPECT_EQ(run.function(name)["calls"], 1);
            EXPECT_TRUE(run.has_item("sampled/functions", "name", name)) << name;
        }
    }
}

TEST(Python, SourceInAPathThatIsNotUtf8IsShown) {
    const Path script = fresh_path("caf\xe9.py");
    write_file(script, "for i in range(3_000_000): shown = i\n");
    EXPECT_TRUE(
        mentions(must({fulcrum_path(), "report", profile({"sample"}, {pythons()[0], script}).recording}), "shown = i"));
}

TEST(Python, TraceOptionsChooseAmongItsFunctions) {
    const Traced run = trace({"--function", "^(longer|shorter)$", "--exclude-function", "shorter"},
                             python_program(pythons()[0], {"rounds", "3"}));
    EXPECT_EQ(run["calls"], 3);
    EXPECT_EQ(run.warnings(), "");
    EXPECT_EQ(trace({"--python", "off"}, {pythons()[0], "-c", "pass"}).function("Py_BytesMain")["calls"], 1);
}

TEST(Python, TracesThreadsAndProcesses) {
    for (const Path& python : pythons()) {
        for (const char* name : {"threads", "processes"})
            EXPECT_EQ(trace({}, python_program(python, {name, "3"})).function("longer")["calls"], 6) << python << name;
    }
    EXPECT_GT(profile({"sample"}, python_program(pythons()[0], {"processes", "60"})).report.share("longer"), 0.5);
}

TEST(Python, FollowsMpi4py) {
    const Traced run = trace({}, mpirun("openmpi") + python_program(pythons()[0], {"ranks", "10"}));
    EXPECT_EQ(run["mpi/bytes"], 1000);
    EXPECT_EQ(run.text("mpi/waits/0/function"), "ranks");
    EXPECT_EQ(run.text("mpi/waits/0/late_function"), "longer");
}

TEST(Python, TheModuleDoesNothingAlone) {
    EXPECT_EQ(must(python_program(pythons()[0], {"calls"})), "30000 None None\n");
}

TEST(Python, AnUnknownVersionGetsNativeFramesAndAWarning) {
    const Path old = installed_python("3.10");
    REQUIRE(std::filesystem::exists(old), "scripts/set-up could not install Python 3.10");
    const Report found = profile({"sample"}, python_program(old, {"rounds", "20"})).report;
    EXPECT_TRUE(mentions(found.warnings, "only its native frames"));
    EXPECT_GT(found.share("_PyEval_EvalFrameDefault"), 0.5);
}

}  // namespace
}  // namespace fulcrum::testing
