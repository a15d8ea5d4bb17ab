// What each event in a trace ring means.
#include <fmt/core.h>

#include "base/clock.h"
#include "collect/trace/tracer.h"

namespace fulcrum::collect {
namespace {

using wire::NoteKind;

std::string explain(wire::ModuleProblem::Cause cause) {
    if (cause < wire::ModuleProblem::too_many_modules)
        return std::string("is not traced, since ") + why_patching_failed(cause);
    switch (cause) {
        case wire::ModuleProblem::too_many_modules:
            return "loaded over 4096 libraries, and the later ones are not traced";
        case wire::ModuleProblem::sanitized:
            return "has LeakSanitizer, which --memory would mislead, so its allocations are not recorded";
        default:
            return "has a malloc of its own, which --memory sees only if it calls libc's. Link the allocator as a "
                   "shared library";
    }
}

void be_on_stack_of(TracedThread& thread, uint64_t stack) {
    if (stack != 0 && !thread.calls().is_current(stack)) thread.calls().switch_to(stack);
}

}  // namespace

bool Tracer::take_event(SlotReader& from, const Event& event) {
    const auto take = [&](const auto& fixed, auto rest) { take_event(from, event, fixed, rest); };
    if (!from.thread()) return take_as<wire::ThreadBegan>(event, take);
    if (event.type >= wire::TraceEvent::mpi_named) {
        be_on_stack_of(*from.thread(), event.stack);
        return plugins_.take(from.process(), *from.thread(), event);
    }
    return take_as<wire::Instant, wire::Push, wire::Pop, wire::Note, wire::StackSwitch, wire::FileNamed,
                   wire::ThreadBegan, wire::ThreadNamed, wire::ThreadEnded, wire::SignalStack, wire::Leaving,
                   wire::ModuleLoaded, wire::ModuleUnloaded, wire::ModuleProblem, wire::Calibrated, wire::CallsOpen>(
        event, take);
}

void Tracer::take_event(SlotReader& from, const Event& event, const wire::ThreadBegan& began, std::string_view path) {
    TracedProcess& process = from.process();
    if (from.thread()) from.thread()->end(TracedThread::Ending::not_seen);
    const auto forget_throttled = [this] {
        for_each_thread(nullptr, [](TracedThread& thread) { thread.calls().forget_throttled(); });
    };
    auto track =
        run_.registry.traced_thread(process.key, process.pid(), began.tid, std::string(wire::to_text(began.name)));
    from.thread() = std::make_unique<TracedThread>(recorder_, functions_, process, std::move(track), began, event.time,
                                                   forget_throttled);
    TracedThread& thread = *from.thread();
    if (began.birth == wire::Birth::fork || began.birth == wire::Birth::exec) process.stopped = began.process_stopped;
    thread.clock().probe_cost = probe_cost_;
    thread.update_window(window_start());

    const bool is_exec = began.birth == wire::Birth::exec;
    const auto& creators = is_exec ? execs_ : threads_by_tid_;
    const auto creator = creators.find(is_exec ? process.pid() : began.creator_tid);
    recorder_.writer().write(recording::ThreadEvent{{},
                                                    thread.id(),
                                                    event.time,
                                                    false,
                                                    began.birth,
                                                    creator != creators.end() ? creator->second : 0,
                                                    static_cast<uint32_t>(began.creator_pid),
                                                    std::string(path)});
    threads_by_tid_[began.tid] = thread.id();
    if (is_exec) execs_.erase(process.pid());
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::ThreadNamed& named,
                        std::string_view /*rest*/) {
    // A thread that has not begun yet will bring its name.
    const auto known = from.process().running.find(named.handle);
    if (known != from.process().running.end()) known->second->rename(named.name);
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::ThreadEnded& ended,
                        std::string_view /*rest*/) {
    from.thread()->rename(ended.name);
    from.thread()->end(TracedThread::Ending::by_itself);
    from.thread().reset();
}

void Tracer::take_event(SlotReader& from, const Event& event, const wire::Leaving& leaving, std::string_view /*rest*/) {
    TracedProcess& process = from.process();
    process.left_at = leaving.how != wire::Leaving::cancelled ? std::optional(event.time) : std::nullopt;
    process.is_replaced = leaving.how == wire::Leaving::execs;
    execs_.erase(process.pid());
    if (process.is_replaced) execs_[process.pid()] = from.thread()->id();
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::SignalStack& stack,
                        std::string_view /*rest*/) {
    from.thread()->calls().set_signal_stack(stack.bounds);
}

void Tracer::take_event(SlotReader& from, const Event& event, const wire::StackSwitch& change,
                        std::string_view /*rest*/) {
    from.thread()->calls().switch_to(event.stack, change.bounds);
    from.thread()->calls().resume(event.stack - sizeof(uint64_t));
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::ModuleLoaded& loaded,
                        std::string_view path) {
    const Module& module = run_.registry.module(from.process().pid(), loaded, path);
    const Nanos began = read_clock();
    const SharedPlan& plan = plans_.of(module, loaded.is_program);
    if (const Nanos spent = read_clock() - began; spent > 100 * millisecond && threads_by_tid_.size() > 1) {
        recorder_.warn("modules that were slow to prepare",
                       fmt::format("Preparing {} took {:.1f} s. That is in the times of whatever waited for it "
                                   "meanwhile. --exclude-module leaves it out.",
                                   file_name(module.path), to_seconds(spent)));
    }
    from.process().load(loaded, module, plan);
    if (!loaded.wants_plan) return;
    answer_about_plan(wire::ring_before(from.ring()), {plan.first_ring, plan.rings});
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::ModuleUnloaded& unloaded,
                        std::string_view /*rest*/) {
    from.process().unload(unloaded.start);
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::ModuleProblem& problem,
                        std::string_view /*rest*/) {
    const Module* module = from.process().module_at(problem.module_start);
    recorder_.warn(
        "modules that were not traced",
        fmt::format("{} {}.", module != nullptr ? module->path : from.thread()->process_name(), explain(problem.cause)),
        problem.cause < wire::ModuleProblem::own_allocator);
}

// The least that any process has measured is the one that the rest of the machine disturbed least.
void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::Calibrated& /*done*/,
                        std::string_view /*rest*/) {
    const auto cost = from.take_calibration();
    if (cost && (probe_cost_ == 0 || *cost < probe_cost_)) probe_cost_ = *cost;
    from.thread()->clock().probe_cost = probe_cost_;
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::CallsOpen& /*open*/,
                        std::string_view calls) {
    wire::CallsOpen::Call call = {};
    for (size_t i = calls.size() / sizeof call; i-- > 0;) {
        std::memcpy(&call, calls.data() + i * sizeof call, sizeof call);
        const uint32_t id = from.process().traced_function_at(call.address);
        if (id == 0) continue;
        be_on_stack_of(*from.thread(), call.stack);
        from.thread()->calls().enter_unseen(id, call.stack);
    }
}

void Tracer::take_event(SlotReader& from, const Event& event, const wire::Push& push, std::string_view rest) {
    be_on_stack_of(*from.thread(), event.stack);
    from.thread()->push(push, event.stack, rest.substr(0, push.name_size),
                        rest.substr(std::min<size_t>(push.name_size, rest.size())));
}

void Tracer::take_event(SlotReader& from, const Event& event, const wire::Pop& pop, std::string_view name) {
    be_on_stack_of(*from.thread(), event.stack);
    from.thread()->pop(pop, event.stack, name);
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::Instant& instant, std::string_view site) {
    from.thread()->instant(instant, site);
}

void Tracer::take_event(SlotReader& from, const Event& /*event*/, const wire::FileNamed& file, std::string_view path) {
    from.process().name_file(file.object, path);
}

void Tracer::take_event(SlotReader& from, const Event& event, const wire::Note& note, std::string_view rest) {
    TracedThread& thread = *from.thread();
    if (note.kind == NoteKind::start_thread || note.kind == NoteKind::stop_thread) {
        thread.set_stopped(note.kind == NoteKind::stop_thread);
        thread.update_window(window_start());
    } else if (note.kind == NoteKind::start_process || note.kind == NoteKind::stop_process) {
        ++switches_seen_;
        anyone_started_ = anyone_started_ || note.kind == NoteKind::start_process;
        for_each_thread(&from.process(), [&](TracedThread& other) { other.reach(event.time, window_start()); });
        from.process().stopped = note.kind == NoteKind::stop_process;
        for_each_thread(&from.process(), [&](TracedThread& other) { other.update_window(window_start()); });
    } else {
        thread.note(note, rest.substr(0, note.name_size), rest.substr(std::min<size_t>(note.name_size, rest.size())));
    }
}

}  // namespace fulcrum::collect
