#include "analysis/reader/block_window.h"

#include "recording/call_steps.h"

namespace fulcrum::analysis {
namespace {

using recording::CallBlock;
using recording::ReadStep;
using recording::Step;

void append(CallBlock& block, const ReadStep& step) {
    recording::encode(block.steps, static_cast<uint64_t>(step.kind) + (step.kind == Step::enter ? step.frame : 0));
    if (step.kind == Step::resume || step.kind == Step::rejoin) recording::encode(block.steps, step.frame);
    if (step.kind != Step::annotate) recording::encode(block.times, step.time);
    if (step.kind != Step::resume) return;
    recording::encode(block.times, step.ran);
    recording::encode(block.times, step.since_began);
}

}  // namespace

Nanos end_of(const CallBlock& block) {
    Nanos time = block.time;
    for (recording::StepReader steps(block); steps.more();) time += steps.next().passed();
    return time;
}

CallBlock cut_to(const CallBlock& block, Nanos from, Nanos to) {
    CallBlock kept = {{},        block.thread, block.of_regions, std::max(block.time, from), block.probe_picoseconds,
                      block.open};
    std::vector<recording::Id> open = block.open;
    size_t annotations = 0;
    Nanos time = block.time;
    for (recording::StepReader steps(block); steps.more();) {
        ReadStep step = steps.next();
        const Nanos before = std::exchange(time, time + step.passed());
        if (before < from && time >= from) {
            kept.open = open;
            step.time = time - from + 1;
        }
        if (time >= to) {
            for (size_t i = 0; i < open.size(); ++i)
                append(kept, {Step::cut, 0, i == 0 ? to - std::max(before, from) + 1 : 0});
            break;
        }
        if (step.opens()) open.push_back(static_cast<recording::Id>(step.frame));
        if (step.closes() && !open.empty()) open.pop_back();
        if (time >= from) append(kept, step);
        if (step.kind == Step::annotate && annotations++ < block.annotations.size() && time >= from)
            kept.annotations.push_back(block.annotations[annotations - 1]);
    }
    return kept;
}

void retime(CallBlock& block, TimeMap map) {
    Nanos time = std::exchange(block.time, map(block.time));
    if (map.drift == 0) return;
    recording::StepBuffer times;
    times.make_room(block.times.size());
    Nanos mapped = block.time;
    for (recording::StepReader steps(block); steps.more();) {
        ReadStep step = steps.next();
        if (step.passed() != 0) {
            step.time = map(time += step.passed()) - mapped + 1;
            mapped += step.passed();
        }
        times.make_room();
        if (step.kind != Step::annotate) times.add(step.time);
        if (step.kind == Step::resume) {
            times.add(step.ran);
            times.add(step.since_began);
        }
    }
    block.times = times.take();
}

}  // namespace fulcrum::analysis
