#include "collect/trace/traced_thread.h"

namespace fulcrum::collect {

using wire::NoteKind;
using wire::Subject;

TracedThread::TracedThread(Recorder& recorder, TracedFunctions& functions, TracedProcess& process,
                           const wire::ThreadBegan& event, Nanos time, std::function<void()> throttled)
    : recorder_(recorder),
      process_(process),
      record_{{},
              recorder.new_thread_id(),
              static_cast<uint32_t>(process.pid()),
              static_cast<uint32_t>(event.tid),
              std::string(wire::to_text(event.name)),
              "",
              process.key},
      clock_{time},
      call_lane_(recorder.writer(), clock_, record_.id, false),
      region_lane_(recorder.writer(), clock_, record_.id, true),
      calls_(call_lane_, clock_, functions, process.coroutines, event.stack,
             {[this](uint64_t stack) {
                  finish_operation(stack, {0, 0, {}, true});
              },
              std::move(throttled)}),
      regions_(recorder, region_lane_) {
    if (process.name.empty()) process.name = record_.name;
    record_.process_name = process.name;
    recorder.writer().write(record_);
    process.threads_by_handle[event.handle] = record_.id;
    if (event.birth == wire::Birth::fork) regions_.allow_inherited();
}

void TracedThread::update_window(Nanos start) {
    const bool on = clock_.now >= start && !stopped_ && !process_.stopped;
    call_lane_.set_on(on);
    region_lane_.set_on(on);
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
    if (std::exchange(record_.name, wire::to_text(name)) != record_.name) recorder_.writer().write(record_);
}

void TracedThread::push(const wire::Push& event, uint64_t stack, std::string_view name, std::string_view site) {
    if (wire::is_region(event.subject)) return regions_.push(name, event.subject == Subject::guarded_region);
    const recording::Id frame = recorder_.named_frame(recording::CallableKind::wrapper, name);
    calls_.enter_wrapper(frame, stack);
    // By the time that a join returns, its handle may belong to a new thread.
    const auto joined = process_.threads_by_handle.find(event.subject == Subject::join ? event.object : 0);
    const uint64_t object = joined != process_.threads_by_handle.end() ? joined->second : event.object;
    operations_.push_back(
        {stack, {{}, id(), event.subject, false, object, clock_.now, 0, 0, process_.call_site(site), frame}});
}

void TracedThread::pop(const wire::Pop& event, uint64_t stack, std::string_view name) {
    if (wire::is_region(event.subject)) return regions_.pop(name, event.subject == Subject::guarded_region);
    calls_.leave_wrapper(stack);
    finish_operation(stack, event);
}

void TracedThread::finish_operation(uint64_t stack, const wire::Pop& event) {
    const auto found =
        std::find_if(operations_.rbegin(), operations_.rend(), [&](const auto& open) { return open.first == stack; });
    if (found == operations_.rend()) return;
    recording::Operation operation = found->second;
    operations_.erase(std::next(found).base());
    operation.duration = clock_.now - std::exchange(operation.end, clock_.now);
    operation.amount = event.amount;
    operation.failed = event.failed;
    if (wire::is_file(operation.subject))
        operation.object = process_.file_named(event.object != 0 ? event.object : operation.object);
    // A thread that had not begun when it was joined is known by now.
    if (const auto joined = process_.threads_by_handle.find(operation.object);
        operation.subject == Subject::join && joined != process_.threads_by_handle.end())
        operation.object = joined->second;
    if (is_on()) recorder_.writer().write(operation);
}

// What was taken or allocated while recording must be seen to be given back.
void TracedThread::instant(const wire::Instant& event, std::string_view site) {
    if (!is_on() && !(event.gives && (wire::is_held(event.subject) || event.subject == Subject::allocation))) return;
    recorder_.writer().write(recording::Operation{
        {}, id(), event.subject, event.gives, event.object, clock_.now, 0, event.amount, process_.call_site(site)});
}

void TracedThread::note(const wire::Note& event, std::string_view name, std::string_view text) {
    if (!is_on()) return;
    if (event.kind == NoteKind::counter || event.kind == NoteKind::mark) {
        recorder_.writer().write(recording::Note{{}, id(), clock_.now, recorder_.name(name), event.kind, event.bits});
    } else {
        regions_.annotate({recorder_.name(name), event.kind, event.bits, std::string(text)}, name);
    }
}

void TracedThread::end(Ending how) {
    calls_.end_thread(how == Ending::by_itself ? recording::Step::leave : recording::Step::cut);
    regions_.end_thread(how == Ending::not_seen || (how == Ending::with_process && tid() != record_.pid));
    flush();
    recorder_.writer().write(recording::ThreadEvent{{}, id(), clock_.now, true});
}

void TracedThread::flush() {
    call_lane_.flush();
    region_lane_.flush();
}

}  // namespace fulcrum::collect
