#include "collect/launch/ring_reader.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "collect/coverage/coverage_run.h"
#include "collect/job/launcher.h"
#include "collect/module_code.h"
#include "collect/trace/tracer.h"

namespace fulcrum::collect {
namespace {

using recording::Activity;
using recording::Label;

std::string to_string(const wire::ThreadName& name) { return std::string(wire::to_text(name)); }
std::string to_string(std::span<const std::byte> text) {
    return {reinterpret_cast<const char*>(text.data()), text.size()};
}

unwind::Frame frame_in(std::span<const std::byte> frames, size_t index) {
    unwind::Frame frame = {};
    std::memcpy(&frame, &frames[index * sizeof frame], sizeof frame);
    return frame;
}

// For one that `process` has named. 0 if it cannot be told.
int our_pid_for(const Process& process, int pid) {
    if (process.own_pid == process.pid) return pid;
    return pid == process.own_pid ? process.pid : 0;
}

Thread* find_thread(Process& process, int tid) {
    const auto found = process.threads.find(tid);
    return found != process.threads.end() ? &found->second : nullptr;
}

}  // namespace

void RingReader::admit_processes() {
    server_.admit([&](const Arrival& arrival) {
        // The old program's last events are still in its rings.
        if (const Process* before = tasks_.find(arrival.pid)) drain(*before);
        const Nanos now = read_clock();
        if (arrival.traced) {
            execs_.arrived(arrival.pid, now);
            return execs_.expect({now + 1, 0, 0, arrival.pid, wire::ExecutableKind::traced}, program_of(arrival.pid));
        }
        if (arrival.has_left) {
            recorder_.count_lost(1);
            recorder_.warn("processes that did not join",
                           "A program was not profiled: it was killed as it started, or it went on alone after fulcrum "
                           "had been stopped for 2 s or held up for 30 s.");
        }
        Process& process = tasks_.begin_process(arrival.pid, arrival.key, now);
        process.has_runtime = true;
        if (const auto place = rank_of(arrival.pid)) recorder_.writer().write(process.launched_as = place->record);
        if (tracer_ != nullptr) tracer_->admit(arrival.pid, arrival.key);
        process.own_pid = process.jit.pid = arrival.pid_inside;
        if (hooks_ != nullptr) server_.session().causal.peers.pids.add(static_cast<uint16_t>(arrival.pid_inside));
        if (arrival.after_exec) process.ran_before_exec = execs_.arrived(arrival.pid, arrival.time);
    });
}

size_t RingReader::rings_used() {
    rings_.resize(std::max(rings_.size(), server_.rings_used()));
    return rings_.size();
}

void RingReader::drain() {
    auto& owners = server_.session().control.ring_owners;
    const std::set<uint32_t> ended = tasks_.take_ended_keys();
    if (tracer_ != nullptr) tracer_->drain(ended);
    for (size_t index = 0, used = rings_used(); index < used; ++index) {
        const uint32_t key = owners[index];
        if (Process* process = key != 0 ? tasks_.find_by_key(key) : nullptr) {
            drain_ring(index, *process);
        } else if (wire::Ring* ring = ended.contains(key) ? server_.ring(index) : nullptr) {
            ring->reset();
            rings_[index].ticks.pause(ring->perf_notice());
            rings_[index] = {};
            owners[index] = 0;
        }
    }
}

// A dark phase of a causal run shows the program's own pace, so it has only the timer's few and cheap ticks.
void RingReader::choose_ticks() {
    const wire::Control& control = server_.session().control;
    const auto [source, period] = server_.ticks();
    if (period == 0) return;
    const bool is_dark = hooks_ != nullptr && server_.session().causal.ledger.experiment().check == wire::Check::dark;
    for (size_t index = 0; index < rings_.size(); ++index) {
        RingState& ring = rings_[index];
        if (ring.memory == nullptr) continue;
        Process* process = tasks_.find_by_key(control.ring_owners[index]);
        const Thread* thread = process != nullptr ? find_thread(*process, ring.tid) : nullptr;
        const bool has_left = thread == nullptr || !process->has_runtime || ring.is_leaving;
        if (const int signal = ring.memory->perf_notice().wanted(); signal != 0 && !has_left)
            process->tick_signal = signal;
        if (source == wire::TickSource::timer) continue;
        if (has_left || (source == wire::TickSource::perf && (ring.switches_often || is_dark))) {
            ring.ticks.pause(ring.memory->perf_notice());
            // Even a paused event makes each context switch dearer.
            if (has_left || ring.switches_often) ring.ticks = {};
            continue;
        }
        const int error = ring.ticks.start(*thread, period, ring.memory->perf_notice());
        // Otherwise its timer goes on.
        if (error != 0 && error != ESRCH && source == wire::TickSource::perf_only) {
            recorder_.warn("threads without ticks",
                           fmt::format("Some threads of {} could get no perf event ({}), and were not sampled. Raise "
                                       "`ulimit -n`, or give --ticks timer.",
                                       process->name, error_text(error)));
        }
        if (hooks_ == nullptr) ring.ticks.vary(*thread, period, ring.memory->perf_notice());
    }
}

void RingReader::drain(const Process& process) {
    for (size_t index = 0, used = rings_used(); process.key != 0 && index < used; ++index) {
        if (server_.session().control.ring_owners[index] == process.key) drain_ring(index, *tasks_.find(process.pid));
    }
}

void RingReader::drain_ring(size_t index, Process& process) {
    wire::Ring* ring = server_.ring(index);
    if (ring == nullptr || !process.has_runtime) return;
    rings_[index].memory = ring;
    uint64_t senseless = 0;
    const bool sound = ring->drain(
        [&](wire::EventType type, Tail bytes) { senseless += take(process, rings_[index], type, bytes) ? 0 : 1; });
    recorder_.count_lost(ring->take_lost() + senseless + (sound ? 0 : 1));
    if (!sound) {
        recorder_.warn("overwritten buffers",
                       fmt::format("{} wrote over the profiler's memory, and some samples were lost. "
                                   "That suggests a stray pointer in it.",
                                   process.name));
    }
}

bool RingReader::take(Process& process, RingState& ring, wire::EventType type, Tail bytes) {
    const auto as = [&](auto event) {
        if (type != event.type || bytes.size() < sizeof event) return false;
        std::memcpy(&event, bytes.data(), sizeof event);
        return take(process, ring, event, bytes.subspan(sizeof event));
    };
    return as(wire::Sample{}) || as(wire::Counted{}) || as(wire::Sighted{}) || as(wire::ThreadStart{}) ||
           as(wire::ThreadRename{}) || as(wire::ThreadEnd{}) || as(wire::ModuleSeen{}) || as(wire::Exec{}) ||
           as(wire::ExecFailed{}) || as(wire::FramesMet{}) || as(wire::PlanWanted{}) || as(wire::PlanFailed{}) ||
           as(wire::PluginWarning{}) || as(wire::RankKnown{}) || as(wire::RegionMet{}) || as(wire::PythonFound{}) ||
           as(wire::PythonCodeSeen{}) || as(wire::KernelMet{});
}

bool RingReader::take(Process& process, RingState& ring, const wire::ThreadStart& event, Tail /*tail*/) {
    ring.ticks.pause(ring.memory->perf_notice());
    if (process.name.empty()) process.name = to_string(event.name);
    Thread& thread = Tasks::thread_calling_itself(process, event.tid);
    ring = {thread.tid, {}, ring.memory};
    thread.track.rename(to_string(event.name));
    thread.sampler = Sampler::runtime;
    thread.stack = {};
    const Nanos recorded = thread.accounted_until.value_or(std::exchange(process.ran_before_exec, 0));
    recorder_.sample(thread.track, {}, event.adopted ? Label::unsampled : Label::start_up, Activity::running,
                     event.time, saturating_sub(event.processor_time, recorded));
    thread.accounted_until = event.processor_time;
    if (thread.waits.since == 0) {
        thread.waits.since = event.time;
        thread.waits.ran_before = event.processor_time;
    }
    if (!event.ticking) {
        recorder_.warn("threads without ticks",
                       fmt::format("Some threads of {} could get no timer, and were not sampled. Raise `ulimit -i`.",
                                   process.name));
    }
    return true;
}

bool RingReader::take(Process& process, RingState& ring, const wire::ThreadRename& event, Tail /*tail*/) {
    Thread* thread = find_thread(process, ring.tid);
    if (thread != nullptr) thread->track.rename(to_string(event.name));
    return thread != nullptr;
}

bool RingReader::take(Process& process, RingState& ring, const wire::ThreadEnd& event, Tail /*tail*/) {
    Thread* thread = find_thread(process, ring.tid);
    if (thread == nullptr) return false;
    thread->kernel_pending = event.kernel_unplaced;
    thread->accounted_until = saturating_sub(event.processor_time, event.unsampled);
    thread->waits.last = Schedule{event.processor_time};
    // What is left of its life was spent waiting.
    WaitAccount& waits = thread->waits;
    const Nanos left = saturating_sub(saturating_sub(event.time, waits.since),
                                      saturating_sub(event.processor_time, waits.ran_before) + waits.accounted);
    waits.unplaced = left;
    if (waits.blocked) waits.place(saturating_sub(event.time, waits.polled_at), event.time);
    tasks_.end_thread(process, std::exchange(ring.tid, 0), event.time);
    return true;
}

bool RingReader::take(Process& process, RingState& ring, const wire::ModuleSeen& event, Tail path) {
    if (event.slot == 0 || event.slot >= wire::max_modules || event.build_id_size > event.build_id.size()) return false;
    ring.modules.resize(std::max<size_t>(ring.modules.size(), event.slot + 1));
    ring.modules[event.slot] =
        &recorder_.modules().loaded(ring.tid > 0 ? ring.tid : process.pid, to_string(path),
                                    {event.build_id.data(), event.build_id_size}, event.mapped_address);
    return true;
}

recording::Id RingReader::id_of(Process& process, const RingState& ring, unwind::Frame frame) {
    if (frame.module != unwind::python_module)
        return recorder_.frame(ring.module_of(frame), frame.address, process.jit);
    const PythonFunction* function =
        code_of(frame) < ring.python_functions.size() ? ring.python_functions[code_of(frame)] : nullptr;
    return function != nullptr ? recorder_.frame(*function, instruction_of(frame)) : 0;
}

bool RingReader::take(Process& process, RingState& ring, const wire::Sample& event, Tail frames) {
    Thread* thread = find_thread(process, ring.tid);
    const size_t count = frames.size() / sizeof(unwind::Frame);
    if (thread == nullptr || event.kept_frames > thread->stack.frames.size() ||
        event.kept_frames + count > wire::max_frames)
        return false;
    ring.ticks.count_sample();
    ring.switches_often = event.switches_often;
    thread->waits.follows_sample = false;
    Stack& stack = thread->stack;
    stack.frames.resize(event.kept_frames);
    stack.end = static_cast<unwind::WalkEnd>(event.walk_end);
    // The same address may be other code by now.
    std::erase_if(ring.jit_frames, [&](const auto& one) { return one.first >= event.kept_frames; });
    for (const auto& [depth, address] : ring.jit_frames)
        stack.frames[depth] = recorder_.frame(nullptr, address, process.jit);
    for (size_t i = count; i-- > 0;) {
        const unwind::Frame frame = frame_in(frames, i);
        if (frame.module != unwind::python_module && ring.module_of(frame) == nullptr)
            ring.jit_frames.emplace_back(stack.frames.size(), uint64_t{frame.address});
        stack.frames.push_back(id_of(process, ring, frame));
    }
    if (thread->sampler == Sampler::outside) return true;
    const auto record = [&](const Stack& where, Label leaf, Nanos weight) {
        recorder_.sample(thread->track, where, leaf, Activity::running, event.time, weight);
    };
    record({}, Label::kernel, event.kernel_elsewhere);
    record({}, Label::unsampled, event.unsampled);
    record(stack, Label::kernel, event.kernel_here);
    record(stack, Label::none, event.user);
    thread->accounted_until = event.processor_time;
    thread->kernel_pending = event.kernel_pending;
    if (event.switches_often) time_switching_often_ += event.user + event.kernel_here;
    const bool matters = time_switching_often_ > std::max(200 * millisecond, recorder_.processor_time() / 5);
    if (event.switches_often && matters && hooks_ == nullptr && !std::exchange(warned_of_switches_, true)) {
        recorder_.warn("frequent switches",
                       fmt::format("Threads of {} switch thousands of times a second, and fine ticks make each switch "
                                   "dearer. They were sampled at the kernel's slower tick instead.",
                                   process.name));
    }
    return true;
}

bool RingReader::take(Process& process, RingState& ring, const wire::Exec& event, Tail path) {
    if (Thread* thread = event.pid == process.own_pid ? find_thread(process, ring.tid) : nullptr) {
        recorder_.sample(thread->track, {}, Label::kernel, Activity::running, event.time, event.kernel_unplaced);
        thread->kernel_pending = 0;
        thread->accounted_until.reset();
        ring.is_leaving = true;
    }
    wire::Exec exec = event;
    exec.pid = our_pid_for(process, event.pid);
    if (exec.pid > 0) execs_.expect(exec, to_string(path));
    return true;
}

bool RingReader::take(Process& process, RingState& ring, const wire::ExecFailed& event, Tail /*tail*/) {
    ring.is_leaving = false;
    execs_.cancel(our_pid_for(process, event.pid));
    return true;
}

bool RingReader::take(Process& /*process*/, RingState& /*ring*/, const wire::Counted& event, Tail targets) {
    return count(event, targets);
}

bool RingReader::take(Process& /*process*/, RingState& /*ring*/, const wire::Sighted& event, Tail targets) {
    return count(event, targets);
}

template <class Event>
bool RingReader::count(const Event& event, Tail targets) {
    std::array<uint32_t, wire::Targets::capacity> ids = {};
    if (hooks_ == nullptr || targets.size() > sizeof ids) return false;
    std::memcpy(ids.data(), targets.data(), targets.size());
    hooks_->count(event, std::span(ids).first(targets.size() / sizeof ids[0]));
    return true;
}

bool RingReader::take(Process& process, RingState& ring, const wire::FramesMet& /*event*/, Tail frames) {
    for (size_t i = 0; i < frames.size() / sizeof(unwind::Frame); ++i) id_of(process, ring, frame_in(frames, i));
    return true;
}

bool RingReader::take(Process& process, RingState& ring, const wire::PlanWanted& event, Tail path) {
    if ((hooks_ == nullptr && coverage_ == nullptr) || event.build_id_size > event.build_id.size()) return false;
    const Module& module = recorder_.modules().loaded(
        process.pid, to_string(path), {event.build_id.data(), event.build_id_size}, event.mapped_address);
    const auto [shared, added] = shared_plans_.try_emplace(&module);
    if (added && coverage_ != nullptr) shared->second = coverage_->plan_for(module, event.is_program);
    if (const auto plan =
            added && hooks_ != nullptr ? hooks_->plan_for(module, event.is_program) : std::span<const uint8_t>();
        !plan.empty()) {
        shared->second = server_.share(plan).value_or(shared->second);
        if (shared->second.second == 0) take(process, ring, wire::PlanFailed{wire::Trouble::no_room}, {});
    }
    answer_about_plan(*ring.memory, shared->second);
    return true;
}

bool RingReader::take(Process& process, RingState& /*ring*/, const wire::PlanFailed& event, Tail /*tail*/) {
    recorder_.warn("modules without probes",
                   fmt::format("Probes could not be put into {}, since {}.", process.name,
                               why_patching_failed(static_cast<wire::Trouble::Cause>(event.cause))));
    return true;
}

}  // namespace fulcrum::collect
