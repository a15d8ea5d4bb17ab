#include "collect/sample/tick_sampler.h"

#include <fmt/core.h>

#include "base/failure.h"
#include "collect/launch/ring_reader.h"
#include "collect/sample/clue_reader.h"

namespace fulcrum::collect {

using recording::Activity;
using recording::Label;

TickSampler::TickSampler(Run& run) : run_(run), recorder_(run.recorder) {
    run.server->session().control.wants_glimpses = run.options.seeks_causes();
    run.server->session().control.asks_node_for_map = run.options.node && !run.options.causal;
}

TickSampler::Ticking& TickSampler::state_of(const ThreadRing& ring) {
    if (ring.index >= by_ring_.size()) by_ring_.resize(ring.index + 1);
    return by_ring_[ring.index];
}

void TickSampler::release(const ThreadRing& ring) {
    Ticking& state = state_of(ring);
    state.ticks.pause(ring.memory->perf_notice());
    state = {};
}

// An experiment's phase may begin at any step.
void TickSampler::step(Nanos /*now*/, bool has_drained) {
    if (!has_drained && !run_.options.causal) return;
    for (const ThreadRing& ring : run_.rings->rings()) {
        if (ring.memory != nullptr) choose_ticks(ring);
    }
}

void TickSampler::choose_ticks(const ThreadRing& ring) {
    wire::Session& session = run_.server->session();
    const auto [source, period] = run_.server->ticks();
    Process* process = run_.registry.find_by_key(session.control.ring_owners[ring.index]);
    const Thread* thread = process != nullptr ? process->find_thread(ring.tid) : nullptr;
    const bool has_left = thread == nullptr || !process->has_runtime || ring.is_leaving;
    auto& notice = ring.memory->perf_notice();
    if (const int signal = notice.wanted(); signal != 0 && !has_left) process->tick_signal = signal;
    if (source == wire::TickSource::timer) return;

    // A dark phase of a causal run shows the program's own pace, so it has only the timer's few and cheap ticks.
    const bool is_dark = run_.options.causal && session.causal.ledger.experiment().check == wire::Check::dark;
    Ticking& state = state_of(ring);
    if (has_left || (source == wire::TickSource::perf && (state.switches_often || is_dark))) {
        state.ticks.pause(notice);
        // Even a paused event makes each context switch dearer.
        if (has_left || state.switches_often) state.ticks = {};
        return;
    }
    // A build has many brief processes, each of which a perf event would slow. Steps give their times exactly.
    const bool is_young = run_.options.explain && thread->accounted_until.value_or(0) < second;
    if (is_young && source == wire::TickSource::perf && 2 * period > run_.server->session().control.kernel_tick) return;
    const int error = state.ticks.start(*thread, period, notice);
    // Otherwise its timer goes on.
    if (error != 0 && error != ESRCH && source == wire::TickSource::perf_only) {
        recorder_.warn("threads without ticks",
                       fmt::format("Some threads of {} could get no perf event ({}), and were not sampled. Raise "
                                   "`ulimit -n`, or give --ticks timer.",
                                   process->name, error_text(error)));
    }
    if (!run_.options.causal) state.ticks.vary(*thread, period, notice);
}

bool TickSampler::take(const RingEvent& event) {
    Thread* thread = event.thread();
    return thread != nullptr &&
           take_as<wire::Sample, wire::Glimpse, wire::ThreadStart, wire::ThreadEnd, wire::Exec>(
               event, [&](const auto& fixed, auto rest) { return take(event, *thread, fixed, rest); });
}

bool TickSampler::take(const RingEvent& from, Thread& thread, const wire::ThreadStart& event,
                       std::string_view /*rest*/) {
    thread.stack = {};
    thread.held_locks = event.held_locks;
    const Nanos recorded = thread.accounted_until.value_or(std::exchange(from.process.ran_before_exec, 0));
    recorder_.sample(*thread.track, {}, event.adopted ? Label::unsampled : Label::start_up, Activity::running,
                     event.time, saturating_sub(event.processor_time, recorded), 0,
                     {.amount = saturating_sub(event.user_time, recorded)});
    thread.accounted_until = event.processor_time;
    if (thread.waits.since == 0) {
        thread.waits.since = event.time;
        thread.waits.ran_before = event.processor_time;
    }
    if (!event.ticking) {
        recorder_.warn("threads without ticks",
                       fmt::format("Some threads of {} could get no timer, and were not sampled. Raise `ulimit -i`.",
                                   from.process.name));
    }
    return true;
}

bool TickSampler::take(const RingEvent& /*from*/, Thread& thread, const wire::ThreadEnd& event,
                       std::string_view /*rest*/) {
    thread.kernel_pending = event.kernel_unplaced;
    thread.accounted_until = saturating_sub(event.processor_time, event.unsampled);
    thread.waits.last = Schedule{event.processor_time};
    // What is left of its life was spent waiting.
    WaitAccount& waits = thread.waits;
    const Nanos left = saturating_sub(saturating_sub(event.time, waits.since),
                                      saturating_sub(event.processor_time, waits.ran_before) + waits.accounted);
    waits.unplaced = left;
    if (waits.blocked) waits.place(saturating_sub(event.time, waits.polled_at), event.time);
    return true;
}

bool TickSampler::take(const RingEvent& from, Thread& /*thread*/, const wire::Glimpse& event,
                       std::string_view descriptor) {
    state_of(from.ring).glimpse = event;
    state_of(from.ring).descriptor = descriptor;
    return true;
}

void TickSampler::update_stack(const RingEvent& from, Stack& stack, const wire::Sample& event,
                               std::string_view frames) {
    auto& jit_frames = state_of(from.ring).jit_frames;
    stack.frames.resize(event.kept_frames);
    stack.end = static_cast<unwind::WalkEnd>(event.walk_end);
    // The same address may be other code by now.
    std::erase_if(jit_frames, [&](const auto& one) { return one.first >= event.kept_frames; });
    for (const auto& [depth, frame] : jit_frames) stack.frames[depth] = run_.registry.loose_frame(from.process, frame);
    for (size_t i = frame_count(frames); i-- > 0;) {
        const wire::Frame frame = frame_in(frames, i);
        if (frame.module != wire::python_module && from.ring.module_of(frame) == nullptr)
            jit_frames.emplace_back(stack.frames.size(), frame);
        stack.frames.push_back(run_.rings->id_of(from, frame));
    }
}

bool TickSampler::take(const RingEvent& from, Thread& thread, const wire::Sample& event, std::string_view frames) {
    if (event.kept_frames > thread.stack.frames.size() || event.kept_frames + frame_count(frames) > wire::max_frames)
        return false;
    Ticking& state = state_of(from.ring);
    state.ticks.count_sample();
    state.switches_often = event.switches_often;
    thread.waits.follows_sample = false;
    update_stack(from, thread.stack, event, frames);
    if (thread.sampler == Sampler::remote) return true;
    const auto record = [&](const Stack& where, Label leaf, Nanos weight) {
        if (weight == 0) return;
        const bool has_clues = &where == &thread.stack && state.glimpse.time == event.time;
        recorder_.sample(*thread.track, where, leaf, Activity::running, event.time, weight, 0,
                         has_clues ? run_.clues.of_sample(from.process, where, state.glimpse, leaf == Label::kernel,
                                                          state.descriptor)
                                   : recording::Clues());
        if (leaf == Label::kernel) thread.in_kernel += weight;
    };
    record({}, Label::kernel, event.kernel_elsewhere);
    record({}, Label::unsampled, event.unsampled);
    record(thread.stack, Label::kernel, event.kernel_here);
    record(thread.stack, Label::none, event.user);
    thread.accounted_until = event.processor_time;
    thread.kernel_pending = event.kernel_pending;
    if (event.switches_often) count_switching(from.process, event.user + event.kernel_here);
    return true;
}

void TickSampler::count_switching(const Process& process, Nanos time) {
    time_switching_often_ += time;
    const bool matters = time_switching_often_ > std::max(200 * millisecond, recorder_.processor_time() / 5);
    if (!matters || run_.options.causal || std::exchange(warned_of_switches_, true)) return;
    recorder_.warn("frequent switches",
                   fmt::format("Threads of {} switch thousands of times a second, and fine ticks make each switch "
                               "dearer. They were sampled at the kernel's slower tick instead.",
                               process.name));
}

bool TickSampler::take(const RingEvent& from, Thread& thread, const wire::Exec& event, std::string_view /*path*/) {
    if (event.pid != from.process.own_pid) return true;
    recorder_.sample(*thread.track, {}, Label::kernel, Activity::running, event.time, event.kernel_unplaced);
    thread.kernel_pending = 0;
    thread.accounted_until.reset();
    return true;
}

}  // namespace fulcrum::collect
