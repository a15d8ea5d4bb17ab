#include "collect/trace/traced_thread.h"

namespace fulcrum::collect {

using wire::NoteKind;
using wire::OperationKind;

namespace {

wire::Category category_of_wrapper(const wire::Push& event) {
    if (event.category != wire::Category::host) return event.category;
    if (wire::is_lock(event.kind) || event.kind == OperationKind::join || event.kind == OperationKind::creation)
        return wire::Category::pthread;
    return event.kind == OperationKind::placement ? wire::Category::numa : wire::Category::host;
}

}  // namespace

TracedThread::TracedThread(Recorder& recorder, TracedFunctions& functions, TracedProcess& process,
                           std::shared_ptr<Track> track, const wire::ThreadBegan& event, Nanos time,
                           std::function<void()> throttled)
    : recorder_(recorder),
      process_(process),
      track_(std::move(track)),
      clock_{time},
      call_steps_(recorder.writer(), clock_, id(), false),
      region_steps_(recorder.writer(), clock_, id(), true),
      calls_(call_steps_, clock_, functions, process.coroutines, event.stack,
             {[this](uint64_t stack) { finish_operation(stack, nullptr); }, std::move(throttled)}),
      regions_(recorder, region_steps_),
      mpi_(recorder.writer(), id(), process.messages),
      handle_(event.handle) {
    process.running[handle_] = this;
    if (event.birth == wire::Birth::fork) regions_.allow_inherited();
}

void TracedThread::update_window(Nanos start) {
    const bool on = clock_.now >= start && !stopped_ && !process_.stopped;
    if (on == is_on()) return;
    process_.has_recorded = true;
    call_steps_.set_on(on);
    region_steps_.set_on(on);
    if (!on) process_.awaits.cut(id(), clock_.now, on_since_);
    on_since_ = on ? clock_.now : UINT64_MAX;
    // Waits and holds count only for the time that is recorded.
    for (Pending& pending : operations_) {
        if (!on) recorder_.writer().write(ended_now(pending, nullptr));
        pending.began = clock_;
    }
    for (const recording::Operation& hold : holds_)
        recorder_.writer().write(
            recording::Operation{{}, id(), hold.kind, !on, hold.object, clock_.now, 0, 0, on ? hold.site : 0});
}

void TracedThread::reach(Nanos time, Nanos window_start) {
    if (calls_.expects()) calls_.settle_expectation(0, 0);
    if (clock_.now < window_start && time >= window_start) {
        clock_.now = window_start;
        update_window(window_start);
    }
    clock_.now = std::max(clock_.now, time);
}

void TracedThread::rename(const wire::ThreadName& name) {
    track_->rename(std::string(wire::to_text(name)));
    recorder_.introduce(*track_);
}

void TracedThread::push(const wire::Push& event, uint64_t stack, std::string_view name, std::string_view site) {
    if (wire::is_region(event.kind))
        return regions_.push(process_.region_name(name, event.object), event.kind == OperationKind::guarded_region,
                             event.category);
    const recording::Id frame =
        recorder_.named_frame(recording::CallableKind::wrapper, name, category_of_wrapper(event));
    const bool is_of_device = wire::is_of_device(event.kind);
    const recording::Id python = calls_.innermost_interpreted();
    const recording::Id site_id =
        is_of_device && python != 0 ? process_.sites().id_of({python}) : process_.call_site(site);
    if (is_of_device) stack = calls_.just_below_top();
    if (is_of_device && event.object != 0) process_.devices.launched(event.object, id(), site_id, clock_.now, is_on());
    calls_.enter_wrapper(frame, stack);
    operations_.push_back(
        {stack, clock_, {{}, id(), event.kind, false, is_of_device ? 0 : event.object, 0, 0, 0, site_id, frame}});
}

void TracedThread::pop(const wire::Pop& event, uint64_t stack, std::string_view name) {
    if (wire::is_region(event.kind)) return regions_.pop(name, event.kind == OperationKind::guarded_region);
    if (wire::is_of_device(event.kind)) {
        const auto open = std::find_if(operations_.rbegin(), operations_.rend(),
                                       [](const Pending& one) { return wire::is_of_device(one.operation.kind); });
        if (open == operations_.rend()) return;
        stack = open->stack;
        // Whether a call waits may be known only at its end.
        open->operation.kind = event.kind;
    }
    calls_.leave_wrapper(stack);
    finish_operation(stack, &event);
}

recording::Operation TracedThread::ended_now(const Pending& pending, const wire::Pop* event) const {
    recording::Operation operation = pending.operation;
    operation.end = clock_.now;
    // A wait is matched with other threads' holds, so it keeps its true beginning.
    const Nanos overhead = wire::is_lock(operation.kind) ? 0 : (clock_.overhead - pending.began.overhead) / 1000;
    operation.duration = saturating_sub(clock_.now - pending.began.now, overhead);
    operation.unfinished = event == nullptr;
    operation.failed = event == nullptr || event->failed;
    operation.amount = event != nullptr ? event->amount : 0;
    if (wire::is_file(operation.kind))
        operation.object =
            process_.file_named(event != nullptr && event->object != 0 ? event->object : operation.object);
    if (operation.kind == OperationKind::join) {
        const auto joined = process_.last_ended.find(operation.object);
        operation.object = joined != process_.last_ended.end() && !operation.failed ? joined->second : 0;
    }
    return operation;
}

void TracedThread::follow_hold(const recording::Operation& operation) {
    // Locks that other threads let go of would pile up.
    constexpr size_t most_holds = 64;
    if (!wire::is_held(operation.kind) || operation.failed) return;
    if (operation.gives) {
        const auto hold = std::find_if(holds_.rbegin(), holds_.rend(),
                                       [&](const auto& held) { return held.object == operation.object; });
        if (hold != holds_.rend()) holds_.erase(std::next(hold).base());
        return;
    }
    if (holds_.size() == most_holds) holds_.erase(holds_.begin());
    holds_.push_back(operation);
}

void TracedThread::finish_operation(uint64_t stack, const wire::Pop* event) {
    const auto found =
        std::find_if(operations_.rbegin(), operations_.rend(), [&](const auto& open) { return open.stack == stack; });
    if (found == operations_.rend()) return;
    const recording::Operation operation = ended_now(*found, event);
    operations_.erase(std::next(found).base());
    follow_hold(operation);
    if (wire::is_lock(operation.kind) && operation.duration > microsecond) process_.name_lock(operation.object);
    if (is_on()) recorder_.writer().write(operation);
}

void TracedThread::instant(const wire::Instant& event, std::string_view site) {
    // A block that is freed after a stop is no leak. But a flight recorder is stopped to keep what it has.
    const bool is_wanted = is_on() || (event.kind == OperationKind::allocation && event.gives &&
                                       process_.has_recorded && !recorder_.writer().drops_old_events());
    if (!is_wanted && !wire::is_held(event.kind)) return;
    const recording::Operation operation = {
        {}, id(), event.kind, event.gives, event.object, clock_.now, 0, event.amount, process_.call_site(site)};
    follow_hold(operation);
    if (is_wanted) recorder_.writer().write(operation);
}

void TracedThread::note(const wire::Note& event, std::string_view name, std::string_view text) {
    if (event.kind == NoteKind::hide_calls || event.kind == NoteKind::show_calls) {
        hides_calls_ = event.kind == NoteKind::hide_calls;
        return;
    }
    if (!is_on()) return;
    if (event.kind == NoteKind::counter || event.kind == NoteKind::mark) {
        recorder_.writer().write(recording::Note{{}, id(), clock_.now, recorder_.name(name), event.kind, event.bits});
    } else {
        regions_.annotate({recorder_.name(name), event.kind, event.bits, std::string(text)}, name);
    }
}

void TracedThread::end(Ending how) {
    calls_.end_thread(how == Ending::by_itself ? recording::Step::leave : recording::Step::cut);
    regions_.end_thread(how == Ending::not_seen ||
                        (how == Ending::with_process && track_->record.tid != track_->record.pid));
    if (python_stack_ != 0) {
        process_.awaits.cut(id(), clock_.now, on_since_);
        process_.awaits.forget(id());
    }
    flush();
    if (process_.running[handle_] == this) process_.running.erase(handle_);
    process_.last_ended[handle_] = id();
    recorder_.writer().write(recording::ThreadEvent{{}, id(), clock_.now, true});
}

void TracedThread::write_unfinished(Nanos time) {
    if (!is_on()) return;
    const Nanos reached = std::exchange(clock_.now, std::max(clock_.now, time));
    for (StepWriter copy : {call_steps_, region_steps_}) copy.set_on(false);
    for (const Pending& pending : operations_) recorder_.writer().write(ended_now(pending, nullptr));
    if (python_stack_ != 0) process_.awaits.cut(id(), clock_.now, on_since_);
    clock_.now = reached;
}

void TracedThread::flush() {
    call_steps_.flush();
    region_steps_.flush();
    mpi_.flush();
}

}  // namespace fulcrum::collect
