#include "analysis/stream/call_decoder.h"

#include <bit>

namespace fulcrum::analysis {

using recording::Step;

constexpr uint32_t no_stack = UINT32_MAX;

CallDecoder::Track& CallDecoder::track_of(const recording::CallBlock& block) {
    const uint32_t thread = index_.thread(block.thread);
    const auto [entry, added] = tracks_.try_emplace({thread, block.of_regions});
    Track& track = entry->second;
    if (!added) return track;
    track.told_of_entries = decoding_.audience.of(block.of_regions ? Event::region_entries : Event::call_entries);
    track.told_of_ends = decoding_.audience.of(block.of_regions ? Event::regions : Event::calls);
    track.open = {{{.thread = thread, .is_region = block.of_regions}}};
    track.at.top = track.open.data();
    return track;
}

// What is the same for all the calls at one depth is filled in here. Returns the innermost call.
[[gnu::noinline]] CallDecoder::Open* CallDecoder::make_room(Track& track) {
    const auto size = static_cast<uint32_t>(track.open.size());
    const Open blank = {
        {.thread = track.open[0].thread, .callers_stack = no_stack, .is_region = track.open[0].is_region}};
    track.open.resize(2 * size_t{size}, blank);
    for (uint32_t i = size; i < 2 * size; ++i) track.open[i].depth = i - 1;
    return &track.open[size - 1];
}

// A gap may come out shorter than a probe's mean cost. What it cannot pay is owed by the next few.
[[gnu::always_inline]] inline void CallDecoder::pass_probe(Track& track, Position& at, uint64_t coded_time,
                                                           FineTime probe_cost) {
    if (coded_time == 0) return;
    const FineTime passed = (coded_time - 1) * fine_per_nanosecond;
    const FineTime taken = std::min(passed, at.debt + probe_cost);
    at.time += coded_time - 1;
    at.clock += passed - taken;
    at.debt = std::min(at.debt + probe_cost - taken, 4 * probe_cost);
    if (!track.ended_unseen.empty()) [[unlikely]]
        tell_of_unseen_ends(track, (passed - taken) / fine_per_nanosecond);
}

[[gnu::noinline]] void CallDecoder::tell_of_unseen_ends(Track& track, Nanos time) const {
    for (const uint32_t function : track.ended_unseen)
        decoding_.emit(Event::calls, &Sink::after_unseen_end, function, time);
    track.ended_unseen.clear();
}

[[gnu::always_inline]] inline CallDecoder::Open& CallDecoder::push(Track& track, Position& at, uint64_t frame,
                                                                   bool is_new, bool is_timed) {
    if (at.top == &track.open.back()) [[unlikely]]
        at.top = make_room(track);
    const Open& caller = *at.top;
    Open& call = *++at.top;
    // The last call at this depth is still here, and in a loop it was the same.
    if (call.frame != frame || call.callers_stack != caller.stack) {
        const SymbolIndex::Callee callee = index_.callee(frame);
        call.frame = static_cast<recording::Id>(frame);
        call.function = callee.function;
        call.is_part = callee.is_part;
        call.category = callee.category;
        call.stack = caller.function == callee.function ? caller.stack : stacks_.child_of(caller.stack, callee.place);
        call.callers_stack = caller.stack;
    }
    const bool goes_on = call.is_part && caller.function == call.function && caller.frame != frame;
    call.is_new = is_new && !goes_on;
    call.is_timed = is_timed && !goes_on;
    call.began = at.time;
    call.clock_began = at.clock;
    call.in_callees = call.nanoseconds_in_callees = call.ran_before = call.age = 0;
    return call;
}

[[gnu::always_inline]] inline void CallDecoder::announce(const Track& track, const Open& call) {
    for (Sink* sink : track.told_of_entries) sink->enter(call);
}

[[gnu::always_inline]] inline void CallDecoder::leave(Track& track, Position& at, Step how) {
    if (at.top == track.open.data()) return;
    Open& call = *at.top--;
    call.ended = at.time;
    call.clock_ended = at.clock;
    call.ended_unseen = how == Step::jump && call.is_timed;
    if (how != Step::leave) [[unlikely]] {
        if (call.ended_unseen) track.ended_unseen.push_back(call.function);
        // Most such jumps are to something brief, like free. A library call whose end is not seen has no time at all.
        call.is_timed = call.ended_unseen && at.clock != call.clock_began;
    }
    at.top->in_callees += at.clock - call.clock_began;
    at.top->nanoseconds_in_callees += call.total();
    if (!track.annotations.empty()) [[unlikely]]
        return leave_annotated(track, call);
    for (Sink* sink : track.told_of_ends) sink->leave(call);
}

[[gnu::noinline]] void CallDecoder::leave_annotated(Track& track, Open& call) {
    std::vector<uint32_t>& depths = track.depths_of_annotations;
    depths.erase(std::ranges::lower_bound(depths, call.depth), depths.end());
    call.annotations = std::span(track.annotations).subspan(depths.size());
    for (Sink* sink : track.told_of_ends) sink->leave(call);
    call.annotations = {};
    track.annotations.resize(depths.size());
}

void CallDecoder::leave_all(Track& track) {
    while (!track.calls().empty()) leave(track, track.at, Step::cut);
}

// A name that is given again takes its new value.
void CallDecoder::annotate(Track& track, uint32_t depth, const recording::Annotation& annotation) const {
    Annotation named = {decoding_.catalog().names[annotation.name].text, annotation.text};
    if (annotation.kind == wire::NoteKind::integer) named.value = static_cast<int64_t>(annotation.bits);
    if (annotation.kind == wire::NoteKind::real) named.value = std::bit_cast<double>(annotation.bits);

    std::vector<uint32_t>& depths = track.depths_of_annotations;
    const std::span own =
        std::span(track.annotations).subspan(std::ranges::lower_bound(depths, depth) - depths.begin());
    if (const auto old = std::ranges::find(own, named.name, &Annotation::name); old != own.end()) {
        *old = std::move(named);
    } else if (own.size() < recording::most_annotations) {
        track.annotations.push_back(std::move(named));
        depths.push_back(depth);
    }
}

void CallDecoder::read_steps(Track& track, const recording::CallBlock& block) {
    const FineTime probe_cost = (block.probe_picoseconds * fine_per_nanosecond + 500) / 1000;
    recording::NumberReader steps(block.steps);
    recording::NumberReader times(block.times);
    auto annotation = block.annotations.begin();
    Position at = track.at;
    while (steps.more()) {
        const uint64_t number = steps.next();
        if (number >= static_cast<uint64_t>(Step::enter)) {
            pass_probe(track, at, times.next(), probe_cost);
            announce(track, push(track, at, number - static_cast<uint64_t>(Step::enter), true, true));
        } else if (const auto step = static_cast<Step>(number); step <= Step::suspend) [[likely]] {
            pass_probe(track, at, times.next(), probe_cost);
            leave(track, at, step);
        } else if (step == Step::overhead) {
            at.debt += times.next() * fine_per_nanosecond;
        } else if (step == Step::annotate) {
            if (annotation == block.annotations.end()) continue;
            if (at.top != track.open.data()) annotate(track, at.top->depth, *annotation);
            ++annotation;
        } else {
            pass_probe(track, at, times.next(), probe_cost);
            const Nanos ran = step == Step::resume ? times.next() : 0;
            Open& call = push(track, at, steps.next(), false, ran != 0);
            call.ran_before = saturating_sub(ran, 1) * fine_per_nanosecond;
            if (step == Step::resume) call.age = times.next();
            announce(track, call);
        }
    }
    const FineTime overhead = (at.time - track.at.time) * fine_per_nanosecond - (at.clock - track.at.clock);
    if (!block.of_regions) decoding_.emit(Event::calls, &Sink::probes, block.probe_picoseconds, overhead);
    track.at = at;
}

void CallDecoder::take(const recording::CallBlock& block) {
    if (!decoding_.audience.wants(block.of_regions ? Event::regions : Event::calls)) return;
    Track& track = track_of(block);
    // Otherwise the blocks before it were dropped, or the thread has become another program.
    const bool follows_on = std::exchange(track.recorded_as, block.thread) == block.thread &&
                            std::ranges::equal(track.calls(), block.open, {}, &Open::frame);
    if (!follows_on) leave_all(track);
    track.at.time = std::max(track.at.time, block.time);
    for (size_t i = 0; !follows_on && i < block.open.size(); ++i)
        announce(track, push(track, track.at, block.open[i], false, false));
    read_steps(track, block);
}

void CallDecoder::end_thread(recording::Id thread) {
    if (!index_.has_met(thread)) return;
    for (const bool of_regions : {false, true}) {
        const auto found = tracks_.find({index_.thread(thread), of_regions});
        if (found == tracks_.end() || found->second.recorded_as != thread) continue;
        leave_all(found->second);
        tracks_.erase(found);
    }
}

void CallDecoder::finish() {
    for (auto& [key, track] : tracks_) leave_all(track);
    tracks_.clear();
    for (const recording::Throttled& throttled : decoding_.catalog().throttled)
        decoding_.emit(Event::calls, &Sink::throttled, index_.callee(throttled.frame).function);
}

void CallDecoder::renew_stacks() {
    for (auto& [key, track] : tracks_) {
        const Open* caller = track.open.data();
        for (Open& call : track.calls()) {
            const uint32_t place = index_.symbols().functions[call.function].place;
            call.stack = call.function == caller->function ? caller->stack : stacks_.child_of(caller->stack, place);
            caller = &call;
        }
        for (Open& call : track.open) call.callers_stack = no_stack;
    }
}

}  // namespace fulcrum::analysis
