#include <random>
#include <set>

#include "analysis/analyse.h"
#include "analysis/totals/histogram.h"
#include "base/clock.h"
#include "collect/trace/step_writer.h"
#include "collect/trace/tick_clock.h"
#include "cpu/ticks.h"
#include "support/expect.h"

namespace fulcrum::testing {
namespace {

using recording::Id;
using recording::Step;

TEST(Histogram, PercentilesAreWithinTwoPercent) {
    std::mt19937_64 random(1);
    for (int round = 0; round < 200; ++round) {
        std::vector<Nanos> durations(1 + random() % 500);
        analysis::Histogram histogram;
        for (Nanos& duration : durations) histogram.add(duration = random() >> (20 + random() % 44));
        std::ranges::sort(durations);
        for (const unsigned percent : {1, 50, 99, 100}) {
            const auto exact = static_cast<double>(durations[(durations.size() * percent + 99) / 100 - 1]);
            ASSERT_NEAR(static_cast<double>(histogram.percentile(percent)), exact, exact / 50);
        }
    }
}

TEST(TickClock, PutsAnEarlierTickBetweenTheClocksReadingsAroundIt) {
    const Nanos origin = read_clock();
    collect::TickClock clock(origin);
    usleep(20'000);
    const Nanos before = read_clock() - origin;
    const uint64_t ticks = wire::read_ticks();
    const Nanos after = read_clock() - origin;
    usleep(200'000);
    clock.synchronise();
    // The clock may be slewed by 500 parts in a million.
    constexpr Nanos slew = 200 * microsecond;
    EXPECT_GT(clock.scale().time_of(ticks) + slew, before);
    EXPECT_LT(clock.scale().time_of(ticks), after + slew);
}

constexpr Id frame_count = 300;

void begin_trace(recording::Writer& writer) {
    writer.write(recording::Start{{}, "trace"});
    for (Id frame = 1; frame <= frame_count; ++frame)
        writer.write(recording::Callable{{}, frame, recording::CallableKind::wrapper, std::to_string(frame)});
}

// What the program spent is known apart from what its probes did, so the analysis must give back exactly that.
TEST(CallSteps, RandomCallsComeBackWithoutTheProfilersTime) {
    constexpr Nanos probe = 12;
    std::mt19937_64 random(2);
    const Path path = fresh_path("calls");
    recording::Writer writer(path);
    begin_trace(writer);
    collect::ThreadClock clock = {0, 0, probe * 1000};
    collect::StepWriter lane(writer, clock, 1, false);
    lane.set_on(true);
    std::map<std::string, analysis::Times> expected;
    std::vector<Id> open;
    for (int step = 0; step < 200'000 || !open.empty(); ++step) {
        const Nanos spent = random() >> (40 + random() % 24);
        const Nanos paused = random() % 50 == 0 ? random() % 100'000 : 0;
        clock.now += spent + probe + paused;
        clock.overhead += (probe + paused) * 1000;
        if (!open.empty()) expected[std::to_string(open.back())].self += spent;
        for (const Id frame : std::set<Id>(open.begin(), open.end())) expected[std::to_string(frame)].total += spent;
        if (step < 200'000 && (open.empty() || random() % 12 > open.size())) {
            open.push_back(static_cast<Id>(1 + random() % (random() % 2 == 0 ? 3 : frame_count)));
            lane.enter(open.back());
            ++expected[std::to_string(open.back())].calls;
        } else {
            // An exception leaves several at one probe.
            for (size_t count = random() % 8 == 0 ? 1 + random() % open.size() : 1; count > 0; --count)
                lane.leave(Step::leave), open.pop_back();
        }
        if (random() % 40'000 == 0) lane.flush();
    }
    lane.flush();
    writer.flush();
    const analysis::Profile profile = analysis::analyse({{path}});
    ASSERT_EQ(profile.functions.size(), expected.size());
    for (const analysis::Function& function : profile.functions) {
        const analysis::Times& times = expected[function.name];
        EXPECT_EQ(std::tie(function.times.calls, function.times.self, function.times.total),
                  std::tie(times.calls, times.self, times.total));
    }
}

TEST(CallSteps, NonsenseIsReadWithoutHarm) {
    std::mt19937 random(3);
    const Path path = fresh_path("nonsense");
    recording::Writer writer(path);
    begin_trace(writer);
    const auto noise = [&] {
        std::string bytes(random() % 200, '\0');
        for (char& byte : bytes) byte = static_cast<char>(random() % (random() % 4 == 0 ? 256 : 12));
        return bytes;
    };
    for (int i = 0; i < 3000; ++i) {
        const auto any = [&](unsigned count) { return static_cast<Id>(random() % count); };
        writer.write(recording::CallBlock{
            {}, any(5), any(2) == 0, random(), any(100'000), {any(1000), any(5)}, noise(), noise(), {{}}});
        writer.write(recording::Operation{{},
                                          any(5),
                                          static_cast<wire::OperationKind>(any(20)),
                                          any(2) == 0,
                                          any(4),
                                          any(1000),
                                          any(1000),
                                          any(1000),
                                          any(5)});
    }
    writer.write(recording::TraceSettings{{}, true, true, true, true});
    writer.flush();
    const analysis::Profile profile = analysis::analyse({{path}});
    EXPECT_GT(profile.trace.value_or(analysis::Trace{}).calls, 0);
    EXPECT_LE(profile.functions.size(), frame_count + 1);
}

}  // namespace
}  // namespace fulcrum::testing
