// The critical path, and the rule by which each kind of object is replayed.
#include <random>

#include "made_up/script.h"

namespace fulcrum::testing {
namespace {

using Actor = Script::Actor;
using wire::ChannelKind;

Fields scenario(const Path& run, const Words& options) { return trace_report(Words{run} + options); }

double gain(const Path& run, const Words& what_ifs) {
    Words options;
    for (const std::string& one : what_ifs) options.push_back("--what-if=" + one);
    return scenario(run, options)["scenario/gain"];
}

// In milliseconds.
double on_path(const Fields& report, const std::string& kind, const std::string& name) {
    double time = 0;
    for (const Fields& row : report.list("critical_path"))
        time += row.text("kind") == kind && row.text("name") == name ? row["seconds"] : 0;
    return std::round(1000 * time);
}

// 20 ms alone, and then 80 beside 60.
Path side_by_side(uint32_t processors = 2) {
    Script run(processors);
    Actor& main = run.main().work("load", 20);
    Actor& other = main.start_thread();
    if (processors == 1) {
        other.work("parse", 60, 2).work("parse", 20).end();
        main.work("compress", 60, 2);
    } else {
        other.work("parse", 80).end();
        main.work("compress", 60);
    }
    main.join(other);
    return run.finish();
}

TEST(Explain, PathGoesThroughTheLongerThreadAndAddsUp) {
    const Fields found = scenario(side_by_side(), {});
    EXPECT_EQ(on_path(found, "running", "parse"), 80);
    EXPECT_EQ(on_path(found, "running", "load"), 20);
    EXPECT_EQ(on_path(found, "running", "compress"), 0);
    EXPECT_NEAR(found.find("critical_path", "name", "compress")["processor_seconds"], 0.06, 1e-6);
    EXPECT_NEAR(found["replay/seconds"], 0.1, 1e-6);
    EXPECT_EQ(found.text("critical_lines/0/file"), "/src/app.c");
}

TEST(Explain, PathMovesAsThingsGetQuicker) {
    const Path run = side_by_side();
    EXPECT_EQ(gain(run, {"parse=10"}), 8);
    EXPECT_EQ(gain(run, {"parse=50"}), 20);
    EXPECT_EQ(gain(run, {"compress=50"}), 0);
    EXPECT_EQ(gain(run, {"parse=50", "compress=50"}), 40);
    EXPECT_EQ(gain(run, {"parse|load=100%"}), 40);
    const Fields after = scenario(run, {"--what-if", "parse=50"});
    EXPECT_EQ(after.text("scenario/critical_path/0/name"), "compress");
    EXPECT_LT(after["scenario/low"], 20);
    EXPECT_GT(after["scenario/high"], 20);
    EXPECT_LT(after["scenario/high"], 23);
}

TEST(Explain, RanksChangesWithTheirLimitsAndPairs) {
    const Path run = side_by_side();
    const Fields found = scenario(run, {});
    EXPECT_EQ(found.text("what_ifs/0/function"), "parse");
    EXPECT_EQ(found["what_ifs/0/stops_paying_at"], 25);
    EXPECT_EQ(found.text("what_ifs/0/takes_over"), "compress");
    EXPECT_EQ(found.find("what_ifs", "function", "load")["gain_if_removed"], 20);
    EXPECT_EQ(found.list("what_if_pairs").size(), 1);
    EXPECT_EQ(found["what_if_pairs/0/gain"], 40);
    EXPECT_EQ(found["what_if_pairs/0/gain_apart"], 20);
    EXPECT_EQ(found.text("summary/0/kind"), "what_if");
    EXPECT_TRUE(mentions(printed({"report", run}), "fulcrum causal --function '^parse$' --speedups 50"));
}

TEST(Explain, ProcessorsAreSharedOut) {
    const Path crowded = side_by_side(1);
    const Fields found = scenario(crowded, {});
    EXPECT_EQ(on_path(found, "ready", "parse"), 60);
    EXPECT_EQ(found.find("scaling", "processors", "2")["gain"], 37.5);
    EXPECT_EQ(scenario(crowded, {"--processors", "8"})["scenario/gain"], 37.5);
    EXPECT_NEAR(gain(crowded, {"compress=50"}), 18.75, 0.1) << "on one processor all work counts";
    EXPECT_EQ(scenario(side_by_side(), {"--processors", "1"})["scenario/gain"], -60);
}

TEST(Explain, BarrierHoldsAThreadThatNeverWaitedThere) {
    Script run;
    Actor& main = run.main();
    Actor& other = main.start_thread();
    for (Nanos round = 1; round <= 5; ++round) {
        main.work("longer", 20).step(StepKind::barrier, 7, "main", {2});
        other.work("shorter", 14).wait(StepKind::barrier, 7, 20 * round, "main", {2});
    }
    EXPECT_EQ(gain(run.finish(), {"longer=50"}), 30);
}

TEST(Explain, ThreadsWithOneLoopKeepTheirOwnFunctions) {
    Script run(3);
    Actor& main = run.main();
    Actor& first = main.start_thread();
    Actor& second = main.start_thread();
    // No stage has enough samples of its own.
    for (int round = 0; round < 20; ++round) {
        first.work("longer", 3).step(StepKind::post, 1);
        second.work("shorter", 2).step(StepKind::post, 2);
    }
    first.end();
    second.end();
    main.join(first).join(second);
    const Path recording = run.finish();
    EXPECT_EQ(gain(recording, {"shorter=50"}), 0);
    EXPECT_NEAR(gain(recording, {"longer=50"}), 33.3, 0.1);
}

TEST(Explain, LockGoesToWhoeverComesFirst) {
    Script run;
    Actor& main = run.main();
    Actor& other = main.start_thread();
    other.work("prepare", 30).step(StepKind::lock, 7).work("store", 10).step(StepKind::unlock, 7).end();
    main.work("fetch", 40)
        .step(StepKind::lock, 7)
        .work("store", 10)
        .step(StepKind::unlock, 7)
        .work("finish", 50)
        .join(other);
    const Path path = run.finish();
    EXPECT_EQ(gain(path, {"fetch=50"}), 20) << "the recorded order would hold it back";
    EXPECT_EQ(gain(path, {"fetch=20"}), 0) << "it now comes while the lock is held";
}

// Each of ten pieces fills the pipe. The writer has its own work to do at the end.
TEST(Explain, PipeHasACapacity) {
    Script run;
    const uint64_t pipe = run.channel(ChannelKind::pipe);
    Actor& writer = run.main();
    Actor& reader = writer.start_process({"reader"});
    for (Nanos piece = 1; piece <= 10; ++piece) {
        writer.work("produce", 10).step(StepKind::write, pipe, "main", {65536});
        reader.wait(StepKind::read, pipe, 10 * piece, "main", {65536}).work("consume", 8);
    }
    reader.end();
    writer.work("finish", 100).reap(reader);
    const Path path = run.finish();
    // The last write ends when the ninth piece is read, at 1 + 8 × 8.
    EXPECT_EQ(gain(path, {"produce=90"}), 17.5);
    EXPECT_EQ(gain(path, {"consume=90"}), 0);
}

TEST(Explain, WorkersOfAPoolTakeTheNextJob) {
    Script run;
    Actor& main = run.main();
    for (int job = 0; job < 8; ++job) main.step(StepKind::post, 7);
    Actor& first = main.start_thread();
    Actor& second = main.start_thread();
    first.step(StepKind::take, 7, "serve", {7}).work("large", 60);
    for (uint32_t left = 6; left != 0; --left) second.step(StepKind::take, 7, "serve", {left}).work("small", 10);
    first.step(StepKind::take, 7, "serve", {0}).end();
    second.end();
    main.join(first).join(second);
    const Fields found = scenario(run.finish(), {"--what-if", "large=100"});
    EXPECT_EQ(found["scenario/gain"], 50);
    EXPECT_LE(found["scenario/low"], 0) << "they may not be free to swap";
}

// As in Python's multiprocessing: the workers take turns at one pipe.
TEST(Explain, SemaphoreThatIsUsedAsALockKeepsNoOrder) {
    Script run;
    const uint64_t pipe = run.channel(ChannelKind::pipe);
    Actor& main = run.main();
    for (int job = 0; job < 8; ++job) main.step(StepKind::write, pipe, "main", {1});
    Actor& first = main.start_thread();
    Actor& second = main.start_thread();
    const auto fetch = [&](Actor& worker) -> Actor& {
        return worker.step(StepKind::take, 7, "get").step(StepKind::read, pipe, "get", {1}).step(StepKind::post, 7);
    };
    fetch(first).work("large", 60);
    for (int job = 0; job < 6; ++job) fetch(second).work("small", 10);
    fetch(first).end();
    second.end();
    main.join(first).join(second);
    EXPECT_EQ(gain(run.finish(), {"large=100"}), 50);
}

TEST(Explain, FutexBarrierReleasesNobodyUntilAllHaveCome) {
    Script run(3);
    Actor& main = run.main();
    Actor& last = main.start_thread();
    Actor& middle = main.start_thread();
    last.work("longest", 50).step(StepKind::futex_wake, 7, "Barrier::wait").end();
    middle.work("middle", 40).wait(StepKind::futex_wait, 7, 50, "Barrier::wait").end();
    main.work("least", 10).wait(StepKind::futex_wait, 7, 50, "Barrier::wait").work("finish", 50);
    EXPECT_EQ(gain(run.finish(), {"longest=90"}), 10);
}

TEST(Explain, LoopOfSleepsMayBeWaitingForAnotherThread) {
    Script run;
    Actor& main = run.main();
    Actor& worker = main.start_thread();
    worker.work("compute", 100).end();
    for (Nanos until = 10; until <= 100; until += 10)
        main.step(StepKind::signal, 8).wait(StepKind::sleep, 0, until, "look");
    const Fields found = scenario(run.finish(), {"--what-if", "compute=50"});
    EXPECT_EQ(found["scenario/gain"], 0);
    EXPECT_GE(found["scenario/high"], 45);
}

TEST(Explain, ChildWithNoExitEndsWhenItWasKilledOrLastSeen) {
    Script killed;
    Actor& child = killed.main().start_process({"server"});
    Actor& watchdog = killed.main().start_thread();
    watchdog.work("test", 100).step(StepKind::kill, 0, "main", {102}).end();
    child.wait(StepKind::poll, 0, 100, "serve", {0, 0, step_flag::unfinished});
    killed.main().wait(StepKind::reap, 0, 101, "main", {102});
    EXPECT_EQ(on_path(scenario(killed.finish(), {}), "running", "test"), 100);

    Script crashed;
    crashed.main().start_process({"tool"}).work("brief", 10);
    crashed.main().work("compute", 100).step(StepKind::reap, 0, "main", {102});
    EXPECT_EQ(gain(crashed.finish(), {"compute=50"}), 50);
}

// The producer is twice as quick, so only the first item is waited for.
TEST(Explain, ConsumerCannotOutrunAQueueThatWasNeverEmpty) {
    constexpr uint64_t mutex = 7;
    constexpr uint64_t condition = 8;
    Script run;
    Actor& consumer = run.main();
    Actor& producer = consumer.start_thread();
    for (int item = 0; item < 20; ++item) {
        producer.work("produce", 5)
            .step(StepKind::lock, mutex, "push")
            .step(StepKind::unlock, mutex)
            .step(StepKind::signal, condition);
        consumer.step(StepKind::lock, mutex, "pop");
        if (item == 0) consumer.wait(StepKind::await, condition, 5, "pop", {0, mutex});
        consumer.step(StepKind::unlock, mutex).work("consume", 10);
    }
    producer.end();
    consumer.join(producer);
    EXPECT_NEAR(gain(run.finish(), {"consume=90"}), 100 * (1 - 101.0 / 205), 0.1);
}

// On one processor most turns are free when they are asked for, and so are never waited for.
TEST(Explain, TurnsOfAMainThreadAndAWorkerNeverOverlap) {
    constexpr uint64_t mutex = 7;
    constexpr uint64_t condition = 8;
    Script run(1);
    Actor& main = run.main();
    Actor& worker = main.start_thread();
    for (Nanos turn = 0; turn < 20; ++turn) {
        Actor& actor = turn % 2 == 0 ? main : worker;
        const std::string site = turn % 2 == 0 ? "enter" : "enter#2";
        if (turn == 1 || turn == 2) {
            actor.step(StepKind::lock, mutex, site).wait(StepKind::await, condition, 10 * turn, site, {0, mutex});
        } else {
            actor.wait(StepKind::lock, mutex, 10 * turn, site);
        }
        actor.step(StepKind::unlock, mutex)
            .work("serve", 10)
            .step(StepKind::lock, mutex, "leave")
            .step(StepKind::unlock, mutex)
            .step(StepKind::signal, condition);
    }
    worker.end();
    main.join(worker);
    const Fields found = scenario(run.finish(), {"--what-if=serve=50", "--processors=2"});
    EXPECT_NEAR(found["scenario/gain"], 50, 0.1);
}

TEST(Explain, LoopOfTimeoutsEndsWhenItsCauseComes) {
    Script run;
    Actor& main = run.main();
    Actor& worker = main.start_thread();
    worker.work("compute", 100).step(StepKind::post, 7).end();
    for (const Nanos until : {30, 60, 90})
        main.wait(StepKind::take, 7, until, "watch", {0, 0, step_flag::timed_out | step_flag::failed});
    main.wait(StepKind::take, 7, 100, "watch").join(worker);
    EXPECT_EQ(gain(run.finish(), {"compute=80"}), 80);
}

TEST(Explain, WaitThatTimesOutLeavesItsMutexFree) {
    constexpr uint64_t mutex = 7, condition = 8;
    Script run;
    Actor& main = run.main();
    main.start_thread()
        .step(StepKind::lock, mutex, "doze")
        .wait(StepKind::await, condition, 80, "doze", {0, mutex, step_flag::timed_out})
        .work("tidy", 1)
        .step(StepKind::unlock, mutex)
        .end();
    main.work("compute", 10).step(StepKind::lock, mutex).work("compute", 10).step(StepKind::unlock, mutex);
    main.work("compute", 80);
    EXPECT_EQ(gain(run.finish(), {"compute=10"}), 10);
}

TEST(Explain, WaitsOnTheOutsideWorldAreNamed) {
    Script run;
    const uint64_t peer = run.channel(ChannelKind::network, "10.0.0.7:5432");
    run.main()
        .wait(StepKind::sleep, 0, 10, "rest")
        .wait(StepKind::poll, 0, 40, "query")
        .step(StepKind::read, peer, "receive", {5})
        .wait(StepKind::disk, run.channel(ChannelKind::file, "/data/log"), 100, "commit");
    const Path path = run.finish();
    const Fields found = scenario(path, {});
    EXPECT_EQ(found.find("critical_path", "name", "rest").text("cause"), "a sleep");
    EXPECT_EQ(found.find("critical_path", "name", "query").text("cause"), "10.0.0.7:5432");
    EXPECT_EQ(found.find("critical_path", "name", "commit").text("cause"), "/data/log");
    EXPECT_EQ(on_path(found, "outside", "commit"), 60);
    EXPECT_EQ(gain(path, {"commit=50"}), 30);
}

// Without a processor, a thread sees only later that its wait is over.
TEST(Explain, SpinThatOutlastsItsCauseStillNeedsIt) {
    for (const Nanos late : {20, 300}) {
        Script run;
        run.polls("spin");
        run.main()
            .start_thread()
            .work("compute", 200)
            .wait(StepKind::sleep, 0, 200 + late, "rest", {0, 0, step_flag::unfinished});
        run.main().work("spin", 200 + late);
        EXPECT_EQ(gain(run.finish(), {"compute=50"}) > 20, late == 20) << late;
    }
}

TEST(Explain, UnknownWaitIsShownAndWidensTheInterval) {
    Script run;
    Actor& main = run.main();
    main.start_thread().work("compute", 70).end();
    main.vanish(80).work("finish", 20);
    const Path path = run.finish();
    EXPECT_EQ(on_path(scenario(path, {}), "unknown", "finish"), 80);
    const Fields found = scenario(path, {"--what-if", "compute=50"});
    EXPECT_EQ(found["scenario/gain"], 0);
    EXPECT_GE(found["scenario/high"], 40);
}

TEST(Explain, CauseThatOnlyTheTimingShowsIsDoubtedIfItMayBeChance) {
    const auto with_signals = [](Nanos count) {
        Script run;
        Actor& main = run.main();
        Actor& worker = main.start_thread();
        for (Nanos i = 0; i < count; ++i) worker.work("compute", 99 / count).step(StepKind::kill, 0);
        main.wait(StepKind::signal_wait, 0, 100);
        return scenario(run.finish(), {"--what-if", "compute=50"});
    };
    for (const Fields& found : {with_signals(1), with_signals(33)}) {
        EXPECT_EQ(on_path(found, "running", "compute"), 99);
        EXPECT_EQ(found["scenario/gain"], 49.5);
        EXPECT_EQ(found["replay/inferred_wait_seconds"], 0.1);
    }
    EXPECT_GT(with_signals(1)["scenario/low"], 40);
    EXPECT_LE(with_signals(33)["scenario/low"], 0);
}

// Two at a time: the small ones pass one by one beside the large one, and then comes the link.
Path built() {
    Script run;
    Actor& make = run.main();
    Actor& first = make.start_process({"cc", "first.c"});
    first.work("small", 20).end();
    Actor& large =
        make.start_process(Words{"/usr/bin/cc"} + Words(20, "-Wall") + Words{"-c", "src/large.c", "-o", "large.o"});
    large.work("large", 70).end();
    const Actor* last = &first;
    for (int more = 0; more < 3; ++more) {
        Actor& next = make.reap(*last).start_process({"cc", "small.c"});
        next.work("small", 20).end();
        last = &next;
    }
    Actor& extra = make.reap(large).start_process({"cc", "extra.c"});
    extra.work("small", 20).end();
    Actor& link = make.reap(*last).reap(extra).start_process({"ld"});
    link.work("link", 10).end();
    make.reap(link);
    return run.finish();
}

TEST(Explain, BuildNamesItsJobsAndRefillsItsSlots) {
    const Path run = built();
    const Fields found = scenario(run, {});
    EXPECT_TRUE(mentions(found.text("critical_jobs/0/command"), "-c src/large.c"));
    EXPECT_EQ(found["critical_jobs/0/seconds"], 0.07);
    EXPECT_TRUE(mentions(printed({"report", run}), "The job cc ... src/large.c is "));
    EXPECT_TRUE(mentions(found.text("commands/0/command"), "src/large.c"));
    EXPECT_NEAR(found.list("idle").back()["start_seconds"], 0.09, 0.002);
    EXPECT_NEAR(found.list("idle").back()["processors"], 1, 0.05);
    // Five small jobs in two slots, and the link.
    EXPECT_EQ(gain(run, {"large=100"}), 30);
    EXPECT_EQ(scenario(run, {"--what-if-job=-c src/large.c=100"})["scenario/gain"], 30);
    EXPECT_EQ(scenario(run, {"--what-if-job=large=50"})["scenario/gain"], gain(run, {"large=50"}));
}

TEST(Explain, SlowRequestsStandBesideTypicalOnes) {
    Script run;
    Actor& server = run.main();
    Actor& cleaner = server.start_thread();
    cleaner.wait(StepKind::sleep, 0, 50).step(StepKind::lock, 7).work("compact", 30).step(StepKind::unlock, 7).end();
    for (int request = 0; request < 20; ++request) {
        server.step(StepKind::request_began, 0, "main", {1}).work("parse", 5);
        server.wait(StepKind::lock, 7, request == 10 ? 80 : 0)
            .step(StepKind::unlock, 7)
            .step(StepKind::request_ended, 0, "main", {1});
    }
    const Fields found = scenario(run.finish({"handle"}), {}).find("requests", "name", "handle");
    EXPECT_EQ(found["count"], 20);
    EXPECT_EQ(found["slow_seconds"], 0.03);
    EXPECT_EQ(found["typical_seconds"], 0.005);
    EXPECT_EQ(found.text("path/0/name"), "compact");
    EXPECT_EQ(found["path/0/typical_seconds"], 0);
}

TEST(Explain, QuestionsThatHaveNoAnswerSayWhy) {
    const Path run = side_by_side();
    const auto complaint = [](const Words& arguments) {
        const Result result = testing::run(Words{fulcrum_path(), "report"} + arguments);
        EXPECT_NE(result.status, 0);
        return result.err;
    };
    EXPECT_TRUE(mentions(complaint({run, "--what-if", "prase=50"}), "finds no function"));
    EXPECT_TRUE(mentions(complaint({run, "--what-if-job", "absent=50"}), "finds no command line"));
    EXPECT_TRUE(mentions(complaint({run, "--what-if", "parse"}), "REGEX=PERCENT"));
    EXPECT_TRUE(mentions(complaint({run, "--what-if", "parse=150"}), "from 0 to 100"));
    EXPECT_TRUE(mentions(complaint({run, "--what-if", "(=50"}), "--what-if"));
    EXPECT_TRUE(mentions(complaint({run, "--processors", "0"}), "from 1"));
    EXPECT_TRUE(mentions(complaint({run, "--processors", "2", "--to", "0.05"}), "Leave the filters out"));
    EXPECT_TRUE(
        mentions(complaint({Builder("sample").finish(ms), "--processors", "2"}), "Record with `fulcrum explain`"));
    EXPECT_TRUE(mentions(trace_report({run, side_by_side(1)}).warnings(), "several runs"));
}

TEST(Explain, PathIsInThePerfettoExport) {
    EXPECT_TRUE(mentions(printed({"export", side_by_side(1), "--format", "perfetto", "-o", "-"}),
                         "parse, waiting for a processor"));
}

TEST(Explain, RecordingOfFormatOneOpens) {
    const Fields found = scenario(source_path("../recordings/explain-format-1.fulcrum"), {"--what-if", "longer=50"});
    EXPECT_EQ(found["replay/steps"], 47);
    EXPECT_EQ(found.text("critical_path/0/name"), "longer");
    EXPECT_NEAR(found["scenario/gain"], 27, 1);
}

TEST(StepBlock, GivesBackWhatWasAdded) {
    std::mt19937_64 random(17);
    recording::StepEncoder encoder(1, 2, 3, 1000);
    std::vector<wire::Step> added;
    for (Nanos time = 1000, clock = 0; added.size() < 2000;) {
        wire::Step step = {time += random() % 5000, time += random() >> (40 + random() % 24), random() % 9,
                           random() % 2};
        if (random() % 3 == 0) step.clock_ended = clock += 1 + random() % 9999;
        step.amount = static_cast<uint32_t>(random());
        step.flags = static_cast<uint16_t>(random());
        step.kind = static_cast<StepKind>(random() % 30);
        encoder.add(added.emplace_back(step));
    }
    const recording::StepBlock block = encoder.take();
    size_t count = 0;
    Nanos clock = 0;
    recording::for_each_step(block, [&](const recording::DecodedStep& read) {
        const wire::Step& step = added.at(count++);
        EXPECT_EQ(block.shapes[read.shape], (recording::StepShape{step.kind, step.site, step.object, step.other}));
        EXPECT_EQ(std::tuple(read.began + 1000, read.ended + 1000, read.amount, read.flags),
                  std::tuple(step.began, step.ended, step.amount, step.flags));
        EXPECT_EQ(read.ran_by_end ? clock += *read.ran_by_end : 0, step.clock_ended);
    });
    EXPECT_EQ(count, added.size());
}

// Whatever the steps say, the path leaves no gap and a replay comes to an end.
TEST(Explain, AnyStepsGiveAPathThatAddsUp) {
    for (unsigned seed = 0; seed < 40; ++seed) {
        std::mt19937 random(seed);
        Script run(1 + seed % 3);
        std::vector<Actor*> actors = {&run.main()};
        const std::array<uint64_t, 3> objects = {run.channel(ChannelKind::pipe), run.channel(ChannelKind::socket),
                                                 run.channel(ChannelKind::event)};
        for (int turn = 0; turn < 300; ++turn) {
            Actor& actor = *actors[random() % actors.size()];
            if (random() % 40 == 0)
                actors.push_back(random() % 2 == 0 ? &actor.start_thread() : &actor.start_process({"child"}));
            const auto kind = static_cast<StepKind>(1 + random() % static_cast<unsigned>(StepKind::request_ended));
            const Script::Details details = {static_cast<uint32_t>(random() % 4 * (random() % 40)),
                                             objects[random() % 3], static_cast<uint16_t>(1 << random() % 16)};
            actor.work("any", random() % 3)
                .wait(kind, objects[random() % 3], actor.now() + random() % 3, random() % 2 == 0 ? "one" : "other",
                      details);
        }
        for (const Actor* actor : actors) run.main().vanish(std::max(run.main().now(), actor->now()));
        const Fields found = scenario(run.finish({"request"}), {});
        double total = 0;
        for (const Fields& row : found.list("critical_path")) total += row["seconds"];
        EXPECT_NEAR(total, found["seconds"], 1e-5) << "seed " << seed;
        EXPECT_GT(found["replay/seconds"], 0) << "seed " << seed;
    }
}

}  // namespace
}  // namespace fulcrum::testing
