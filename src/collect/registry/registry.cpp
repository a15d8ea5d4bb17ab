#include "collect/registry/registry.h"

namespace fulcrum::collect {

using recording::Activity;
using recording::Label;

Process* Registry::find(int pid) {
    const auto found = processes_.find(pid);
    return found != processes_.end() ? &found->second : nullptr;
}

Process* Registry::find_by_key(uint32_t key) {
    const auto found = pids_by_key_.find(key);
    return found != pids_by_key_.end() ? find(found->second) : nullptr;
}

Process& Registry::begin_process(int pid, uint32_t key, Nanos now) {
    end_process(pid, now);
    Process& process = processes_[pid];
    process.pid = process.own_pid = process.jit.pid = process.jit.own_pid = pid;
    process.key = key;
    if (key != 0) pids_by_key_[key] = pid;
    ended_keys_.erase(key);
    return process;
}

void Registry::end_process(int pid, Nanos now) {
    Process* process = find(pid);
    if (process == nullptr) return;
    while (!process->threads.empty()) end_thread(*process, process->threads.begin()->first, now);
    if (pids_by_key_.erase(process->key) != 0) ended_keys_.insert(process->key);
    processes_.erase(pid);
}

Thread& Registry::thread(Process& process, int tid) {
    const auto [entry, added] = process.threads.try_emplace(tid);
    Thread& thread = entry->second;
    if (added) {
        thread.tid = thread.own_tid = tid;
        thread.track->record = {
            {}, 0, static_cast<uint32_t>(process.pid), static_cast<uint32_t>(tid), process.name, process.name};
    }
    return thread;
}

Thread& Registry::thread_calling_itself(Process& process, int own_tid) {
    if (process.own_pid == process.pid) return thread(process, own_tid);
    for (auto& [tid, known] : process.threads) {
        if (known.own_tid == own_tid && tid != own_tid) return known;
    }
    const int tid = own_tid == process.own_pid ? process.pid : thread_known_inside_as(process.pid, own_tid);
    Thread& found = thread(process, tid != 0 ? tid : -own_tid);
    found.own_tid = own_tid;
    if (found.tid < 0) found.track->record.tid = own_tid;
    return found;
}

void Registry::end_thread(Process& process, int tid, Nanos now) {
    const auto found = process.threads.find(tid);
    if (found == process.threads.end()) return;
    Thread& thread = found->second;
    // The ends of a wait fall between polls.
    constexpr Nanos edges_of_wait = 20 * millisecond;
    if (thread.waits.unplaced != 0 && thread.waits.brief_stack.frames.empty()) thread.waits.place(edges_of_wait, now);
    write_waits(thread, now);
    write_unplaced_waits(thread, now);
    recorder_.sample(*thread.track, {}, Label::kernel, Activity::running, now, thread.kernel_pending);
    account_unsampled(thread, now);
    if (is_traced_ && thread.is_announced && thread.track->record.image == 0)
        awaiting_trace_[process.key][thread.own_tid] = thread.track;
    process.threads.erase(found);
}

std::shared_ptr<Track> Registry::traced_thread(uint32_t key, int pid, int own_tid, const std::string& name) {
    std::shared_ptr<Track> track;
    if (auto ended = awaiting_trace_[key].extract(own_tid)) {
        track = ended.mapped();
    } else if (Process* process = find_by_key(key)) {
        if (process->name.empty()) process->name = name;
        track = thread_calling_itself(*process, own_tid).track;
    }
    // The id may have passed to a new thread already.
    if (track == nullptr || track->record.image != 0) {
        const std::string process_name = track != nullptr ? track->record.process_name : name;
        track = std::make_shared<Track>();
        track->record = {{}, 0, static_cast<uint32_t>(pid), static_cast<uint32_t>(own_tid), name, process_name};
    }
    track->record.image = key;
    track->rename(name);
    track->written = false;
    recorder_.introduce(*track);
    return track;
}

void Registry::forget(const std::set<uint32_t>& keys) {
    for (const uint32_t key : keys) awaiting_trace_.erase(key);
}

const Module& Registry::module(int tid, const wire::ModuleNotice& notice, std::string_view path) {
    const std::span<const uint8_t> build_id(notice.build_id.data(),
                                            std::min<size_t>(notice.build_id_size, notice.build_id.size()));
    return recorder_.modules().loaded(tid, std::string(path), build_id, notice.start);
}

// V8 maps a part of its own file a second time, to have it near the code that it makes.
recording::Id Registry::loose_frame(Process& process, wire::Frame frame) {
    if (frame.module != 0) return recorder_.frame(nullptr, frame, process.jit);
    const RemoteCode::Location found = process.code.find(frame.address, process.pid, recorder_.modules());
    const bool is_program = found.module != nullptr && found.module->file->is_program();
    return is_program || (found.module != nullptr && file_name(found.module->path).starts_with("libnode"))
               ? recorder_.frame(*found.module, frame.address - found.bias)
               : recorder_.frame(nullptr, frame, process.jit);
}

void Registry::write_waits(Thread& thread, Nanos now) {
    WaitAccount& waits = thread.waits;
    const Label leaf = waits.stack.frames.empty() ? Label::wait_not_seen : Label::none;
    recorder_.sample(*thread.track, waits.stack, leaf, waits.activity, waits.unwritten_until,
                     std::exchange(waits.unwritten, 0), saturating_sub(waits.unwritten_until, waits.unwritten_from),
                     waits.clues);
    waits.clues.amount = 0;
    // A thread that runs was most likely preempted where it runs; any other was late in waking.
    const Stack& where = thread.stack.frames.empty() || waits.follows_sample ? waits.stack : thread.stack;
    recorder_.sample(*thread.track, where, Label::ready, Activity::ready, now, std::exchange(waits.unwritten_ready, 0),
                     saturating_sub(now, std::max(waits.written_at, waits.since)));
    waits.written_at = now;
}

void Registry::write_unplaced_waits(Thread& thread, Nanos now) {
    WaitAccount& waits = thread.waits;
    const Nanos time = std::exchange(waits.unplaced, 0);
    waits.accounted += time;
    const Label leaf = waits.brief_stack.frames.empty() ? Label::wait_not_seen : Label::none;
    recorder_.sample(*thread.track, waits.brief_stack, leaf, Activity::blocked, now, time, time, waits.brief_clues);
}

void Registry::account_unsampled(Thread& thread, Nanos now) {
    if (!thread.waits.last || !thread.accounted_until) return;
    const Nanos gap = saturating_sub(thread.waits.last->ran, *thread.accounted_until);
    // A sample may be on its way. From outside there is one for each period in user mode, so the rest is the kernel's.
    const bool is_remote = thread.sampler == Sampler::remote;
    if (gap < 4 * period_ + (is_remote ? 0 : 20 * millisecond)) return;
    const Nanos missed = gap - period_;
    recorder_.sample(*thread.track, {}, is_remote ? Label::kernel : Label::unsampled, Activity::running, now, missed);
    *thread.accounted_until += missed;
}

}  // namespace fulcrum::collect
