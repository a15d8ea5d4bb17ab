#include "analysis/events/call_replay.h"

#include "analysis/frames.h"
#include "recording/call_steps.h"

namespace fulcrum::analysis {

using recording::Step;

Nanos CallReplay::Lane::take_spent() {
    const Nanos before = std::exchange(counted, at.clock / fine_per_nanosecond);
    if (open.empty()) return 0;
    open.back().call.self += counted - before;
    return counted - before;
}

void CallReplay::enter(Lane& lane, uint64_t frame, bool is_new) {
    const SymbolIndex::Callee callee = index_.callee(frame);
    const bool continues = callee.is_part && !lane.open.empty() && lane.open.back().call.function == callee.function &&
                           lane.open.back().frame != frame;
    const Nanos spent = lane.take_spent();
    const Call call = {lane.thread,     callee.function,      static_cast<uint32_t>(lane.open.size()),
                       lane.of_regions, is_new && !continues, lane.at.time};
    lane.open.push_back({call, static_cast<recording::Id>(frame), lane.counted, lane.annotations.size()});
    sink_.enter(call, spent);
}

void CallReplay::leave(Lane& lane) {
    if (lane.open.empty()) return;
    const Nanos spent = lane.take_spent();
    Open& top = lane.open.back();
    top.call.ended = lane.at.time;
    top.call.total = lane.counted - top.began;
    top.call.annotations = std::span(lane.annotations).subspan(top.first_annotation);
    sink_.leave(top.call, spent);
    lane.annotations.resize(top.first_annotation);
    lane.open.pop_back();
}

// A name that is given again takes its new value.
void CallReplay::annotate(Lane& lane, const recording::Annotation& annotation) const {
    if (lane.open.empty()) return;
    Annotation named = named_annotation(catalog_, annotation);
    const auto own = lane.annotations.begin() + static_cast<ptrdiff_t>(lane.open.back().first_annotation);
    const auto old = std::ranges::find(own, lane.annotations.end(), named.name, &Annotation::name);
    if (old != lane.annotations.end()) {
        *old = std::move(named);
    } else if (lane.annotations.size() - lane.open.back().first_annotation < recording::most_annotations) {
        lane.annotations.push_back(std::move(named));
    }
}

void CallReplay::add(const recording::CallBlock& block) {
    const uint32_t thread = index_.thread(block.thread);
    Lane& lane = lanes_[{thread, block.of_regions}];
    lane.thread = thread;
    lane.of_regions = block.of_regions;
    const bool follows_on = std::exchange(lane.recorded_as, block.thread) == block.thread &&
                            std::ranges::equal(lane.open, block.open, {}, &Open::frame);
    while (!follows_on && !lane.open.empty()) leave(lane);
    lane.at.time = std::max(lane.at.time, block.time);
    for (size_t i = 0; !follows_on && i < block.open.size(); ++i) enter(lane, block.open[i], false);

    const Fine probe_cost = from_picoseconds(block.probe_picoseconds);
    auto annotation = block.annotations.begin();
    for (recording::StepReader steps(block); steps.more();) {
        const recording::ReadStep step = steps.next();
        if (step.kind == Step::overhead) {
            lane.at.debt += step.time * fine_per_nanosecond;
        } else if (step.kind == Step::annotate) {
            if (annotation != block.annotations.end()) annotate(lane, *annotation++);
        } else {
            if (step.time != 0) lane.at.pass_probe(step.passed(), probe_cost);
            step.opens() ? enter(lane, step.frame, step.kind == Step::enter) : leave(lane);
        }
    }
}

void CallReplay::finish() {
    for (auto& [key, lane] : lanes_) {
        while (!lane.open.empty()) leave(lane);
    }
}

}  // namespace fulcrum::analysis
