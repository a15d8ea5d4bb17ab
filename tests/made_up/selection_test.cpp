// What an export keeps of the time around selected regions.
#include "present/export/selection.h"

#include "analysis/stream/stream.h"
#include "made_up/builder.h"

namespace fulcrum::testing {
namespace {

struct Kept final : analysis::Sink {
    analysis::Events begin_recording(const analysis::Recording& /*recording*/) override {
        return {analysis::Event::samples, analysis::Event::device_calls, analysis::Event::edges};
    }
    void sample(const analysis::Sample& one) override { samples.emplace_back(one.time / ms, one.weight / ms); }
    void leave(const analysis::Call& call) override { kernels.emplace_back(call.work->name); }
    void edge(const analysis::Edge& /*edge*/) override { ++launches; }

    std::vector<std::pair<Nanos, Nanos>> samples;
    Words kernels;
    int launches = 0;
};

TEST(Selection, CutsSamplesToTheRegionsAndKeepsWorkByItsLaunch) {
    Builder run("trace");
    const Id first = run.thread("first");
    const Id stage = run.callable("stage", recording::CallableKind::region);
    collect::ThreadClock clock;
    collect::StepWriter regions(run.writer(), clock, first, true);
    regions.set_on(true);
    for (const Nanos from : {10 * ms, 50 * ms}) {
        clock.now = from;
        regions.enter(stage);
        clock.now = from + 10 * ms;
        regions.leave(recording::Step::leave);
    }
    regions.flush();
    const Id stack = run.stack({"waits"});
    for (const Id thread : {run.thread("second"), run.thread("of another process", 200)})
        run.writer().write(recording::Sample{{}, thread, stack, recording::Activity::blocked, 90 * ms, 75 * ms});
    run.writer().write(recording::DeviceQueue{{}, 1, 101, "gpu"});
    for (const auto& [name, launched, began] : {std::tuple("early", 5 * ms, 12 * ms), {"late", 18 * ms, 30 * ms}}) {
        run.writer().write(recording::DeviceWork{
            {}, 1, wire::DeviceKind::kernel, run.name(name), began, ms, 0, first, 0, began - launched});
    }

    const analysis::Request request = {.paths = {run.finish(100 * ms)}};
    const present::Selection selection = {.within = present::RegionTimes(request, {"stage"})};
    analysis::Symbols symbols;
    Kept kept;
    present::SelectingSink selecting(selection, symbols, kept);
    analysis::read_recordings(request, symbols, {&selecting});
    EXPECT_EQ(kept.samples, (decltype(kept.samples){{20, 5}, {60, 10}}));
    EXPECT_EQ(kept.kernels, Words{"late"});
    EXPECT_EQ(kept.launches, 1);
}

}  // namespace
}  // namespace fulcrum::testing
