#include "analysis/trace/call_totals.h"

#include "analysis/frames.h"

namespace fulcrum::analysis {
namespace {

using recording::CallableKind;
using recording::Step;

constexpr size_t slowest_kept = 5;

}  // namespace

void CallTotals::begin_recording(const Catalog& catalog) {
    catalog_ = &catalog;

    // Frames count from 1 with no gaps, so any higher one was never defined.
    callees_.assign(catalog.frames.all().size() + catalog.callables.all().size() + 1, {});
}

CallTotals::Callee CallTotals::define(uint64_t frame) {
    const auto id = static_cast<recording::Id>(frame < callees_.size() ? frame : 0);
    const auto function = static_cast<uint32_t>(rows_.function(called_function(*catalog_, id)));
    totals_.resize(breakdown_.functions.size());
    return callees_[id] = {function, true, catalog_->callables[id].kind == CallableKind::function_part};
}

void CallTotals::blame_jumps(Track& track, Fine gap) {
    for (const uint32_t function : track.jumped)
        breakdown_.functions[function].after_unseen_ends += gap / fine_per_nanosecond;
    track.jumped.clear();
}

[[gnu::always_inline]] inline void CallTotals::advance(Track& track, Position& at, uint64_t coded, Fine probe_cost) {
    if (coded == 0) return;
    const Fine gap = at.pass_probe(coded - 1, probe_cost);
    if (!track.jumped.empty()) [[unlikely]]
        blame_jumps(track, gap);
}

[[gnu::always_inline]] inline void CallTotals::enter(Track& track, Position& at, uint64_t frame, bool is_call,
                                                     bool is_timed) {
    if (at.top == &track.open.back()) [[unlikely]] {
        const size_t depth = track.open.size();
        track.open.resize(2 * depth);
        at.top = &track.open[depth - 1];
    }
    const Callee target = callee(frame);
    const Open& caller = *at.top;
    const bool shares_node = caller.function == target.function;
    const bool continues = shares_node && target.is_part && caller.frame != frame;
    const bool is_recursion = totals_[target.function].depth++ != 0;
    const uint32_t node = shares_node ? caller.node : paths_.child_of(caller.node, target.function, is_recursion);
    if (is_call && !continues) ++paths_[node].calls, ++calls_;
    *++at.top = {static_cast<recording::Id>(frame),
                 target.function,
                 node,
                 shares_node,
                 is_timed && !continues,
                 at.time,
                 at.clock,
                 0,
                 0};
}

[[gnu::always_inline]] inline void CallTotals::leave(Track& track, Position& at, Step how) {
    if (at.top == track.open.data()) return;
    const Open& call = *at.top--;
    const Fine spent = at.clock - call.began;
    Totals& totals = totals_[call.function];
    CallPaths::Node& node = paths_[call.node];
    node.self += spent - call.in_callees;
    at.top->in_callees += spent;
    if (--totals.depth == 0) totals.total += spent;
    if (!call.shares_node) node.total += spent;
    // Most such jumps are to something brief, like free. A library call whose end is not seen has no time at all.
    if (call.is_timed && (how == Step::leave || (how == Step::jump && spent != 0))) {
        const Nanos duration = (spent + call.earlier + fine_per_nanosecond / 2) / fine_per_nanosecond;
        totals.timed += spent + call.earlier;
        totals.durations.add(duration);
        if (duration >= totals.to_beat) [[unlikely]]
            keep_slow(track, call, duration);
    }
    if (how == Step::jump && call.is_timed) {
        track.jumped.push_back(call.function);
        ++breakdown_.functions[call.function].ended_unseen;
    }
    while (!track.annotations.empty() && &track.open[track.annotations.back().first] > at.top)
        track.annotations.pop_back();
}

void CallTotals::keep_slow(Track& track, const Open& call, Nanos duration) {
    std::vector<SlowCall>& slowest = breakdown_.functions[call.function].durations.slowest;
    SlowCall slow = {duration, call.began_at, track.row, {}};
    for (const auto& [depth, annotation] : track.annotations) {
        if (&track.open[depth] == &call) slow.annotations.push_back(annotation);
    }
    slowest.insert(std::ranges::upper_bound(slowest, duration, std::greater(), &SlowCall::duration), std::move(slow));
    slowest.resize(std::min(slowest.size(), slowest_kept));
    if (slowest.size() == slowest_kept) totals_[call.function].to_beat = slowest.back().duration + 1;
}

void CallTotals::annotate(Track& track, size_t depth, const recording::Annotation& annotation) const {
    Annotation plain = named_annotation(*catalog_, annotation);
    // A name that is given again takes its new value.
    std::erase_if(track.annotations,
                  [&](const auto& old) { return old.first == depth && old.second.name == plain.name; });
    const auto own = std::ranges::count(track.annotations, depth, [](const auto& one) { return one.first; });
    if (static_cast<size_t>(own) < recording::most_annotations) track.annotations.emplace_back(depth, std::move(plain));
}

void CallTotals::read_steps(Track& track, const recording::CallBlock& block) {
    const Fine probe_cost = from_picoseconds(block.probe_picoseconds);
    recording::NumberReader steps(block.steps);
    recording::NumberReader times(block.times);
    auto annotation = block.annotations.begin();
    Position at = track.at;
    while (steps.more()) {
        const uint64_t number = steps.next();
        if (number >= static_cast<uint64_t>(Step::enter)) {
            advance(track, at, times.next(), probe_cost);
            enter(track, at, number - static_cast<uint64_t>(Step::enter), true, true);
        } else if (const auto step = static_cast<Step>(number); step <= Step::suspend) {
            advance(track, at, times.next(), probe_cost);
            leave(track, at, step);
        } else if (step == Step::overhead) {
            at.debt += times.next() * fine_per_nanosecond;
        } else if (step == Step::annotate) {
            if (annotation != block.annotations.end()) annotate(track, at.top - track.open.data(), *annotation++);
        } else {
            advance(track, at, times.next(), probe_cost);
            const Nanos ran = step == Step::resume ? times.next() : 0;
            enter(track, at, steps.next(), false, ran != 0);
            at.top->earlier = saturating_sub(ran, 1) * fine_per_nanosecond;
            if (step == Step::resume) at.top->began_at = saturating_sub(at.time, times.next());
        }
    }
    overhead_ += (at.time - track.at.time) * fine_per_nanosecond - (at.clock - track.at.clock);
    track.at = at;
}

// Recursion is told by a count for each function, which holds for one thread at a time.
void CallTotals::count_depths(Track& track, int change) {
    for (const Open& call : track.calls()) totals_[call.function].depth += change;
}

void CallTotals::cut_open_calls(Track& track) {
    while (!track.calls().empty()) leave(track, track.at, Step::cut);
}

Nanos CallTotals::add(const recording::CallBlock& block, size_t thread_row) {
    Track& track = tracks_[block.thread];
    track.row = thread_row;
    track.at.time = block.time;
    count_depths(track, 1);
    // The blocks before it were dropped.
    if (!std::ranges::equal(track.calls(), block.open, {}, &Open::frame)) {
        cut_open_calls(track);
        for (const recording::Id frame : block.open) enter(track, track.at, frame, false, false);
    }
    read_steps(track, block);
    count_depths(track, -1);
    Fine& in_calls = track.open.front().in_callees;
    return std::exchange(in_calls, in_calls % fine_per_nanosecond) / fine_per_nanosecond;
}

void CallTotals::end_thread(recording::Id thread) {
    const auto found = tracks_.find(thread);
    if (found == tracks_.end()) return;
    count_depths(found->second, 1);
    cut_open_calls(found->second);
    tracks_.erase(found);
}

void CallTotals::end_recording() {
    while (!tracks_.empty()) end_thread(tracks_.begin()->first);
}

void CallTotals::finish() {
    for (size_t index = 0; index < totals_.size(); ++index) {
        const Totals& totals = totals_[index];
        Function& function = breakdown_.functions[index];
        function.times.total = totals.total / fine_per_nanosecond;
        Durations& durations = function.durations;
        if ((durations.count = totals.durations.count()) == 0) continue;
        durations.mean = (totals.timed / durations.count + fine_per_nanosecond / 2) / fine_per_nanosecond;
        durations.median = totals.durations.percentile(50);
        durations.p99 = totals.durations.percentile(99);
    }
    paths_.write_to(breakdown_);
}

}  // namespace fulcrum::analysis
