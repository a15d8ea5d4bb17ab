#include "collect/tasks.h"

namespace fulcrum::collect {

using recording::Activity;
using recording::Label;

Process* Tasks::find(int pid) {
    const auto found = processes_.find(pid);
    return found != processes_.end() ? &found->second : nullptr;
}

Process* Tasks::find_by_key(uint32_t key) {
    const auto found = pids_by_key_.find(key);
    return found != pids_by_key_.end() ? find(found->second) : nullptr;
}

Process& Tasks::begin_process(int pid, uint32_t key, Nanos now) {
    end_process(pid, now);
    Process& process = processes_[pid];
    process.pid = process.own_pid = process.jit.pid = pid;
    process.key = key;
    if (key != 0) pids_by_key_[key] = pid;
    ended_keys_.erase(key);
    return process;
}

void Tasks::end_process(int pid, Nanos now) {
    Process* process = find(pid);
    if (process == nullptr) return;
    while (!process->threads.empty()) end_thread(*process, process->threads.begin()->first, now);
    if (pids_by_key_.erase(process->key) != 0) ended_keys_.insert(process->key);
    processes_.erase(pid);
}

Thread& Tasks::thread(Process& process, int tid) {
    const auto [entry, added] = process.threads.try_emplace(tid);
    Thread& thread = entry->second;
    if (added) {
        thread.tid = thread.own_tid = tid;
        thread.track.record = {
            {}, 0, static_cast<uint32_t>(process.pid), static_cast<uint32_t>(tid), process.name, process.name};
    }
    return thread;
}

Thread& Tasks::thread_calling_itself(Process& process, int own_tid) {
    if (process.own_pid == process.pid) return thread(process, own_tid);
    const int tid = own_tid == process.own_pid ? process.pid : thread_known_inside_as(process.pid, own_tid);
    Thread& found = thread(process, tid != 0 ? tid : -own_tid);
    found.own_tid = own_tid;
    if (found.tid < 0) found.track.record.tid = own_tid;
    return found;
}

void Tasks::end_thread(Process& process, int tid, Nanos now) {
    const auto found = process.threads.find(tid);
    if (found == process.threads.end()) return;
    Thread& thread = found->second;
    // The ends of a wait fall between polls.
    constexpr Nanos edges_of_wait = 20 * millisecond;
    if (thread.waits.unplaced != 0 && thread.waits.brief_stack.frames.empty()) thread.waits.place(edges_of_wait, now);
    write_waits(thread, now);
    write_unplaced_waits(thread, now);
    recorder_.sample(thread.track, {}, Label::kernel, Activity::running, now, thread.kernel_pending);
    account_unsampled(thread, now);
    process.threads.erase(found);
}

void Tasks::write_waits(Thread& thread, Nanos now) {
    WaitAccount& waits = thread.waits;
    const Label leaf = waits.stack.frames.empty() ? Label::wait_not_seen : Label::none;
    recorder_.sample(thread.track, waits.stack, leaf, waits.activity, waits.unwritten_until,
                     std::exchange(waits.unwritten, 0), saturating_sub(waits.unwritten_until, waits.unwritten_from));
    // A thread that runs was most likely preempted where it runs; any other was late in waking.
    const Stack& where = thread.stack.frames.empty() || waits.follows_sample ? waits.stack : thread.stack;
    recorder_.sample(thread.track, where, Label::ready, Activity::ready, now, std::exchange(waits.unwritten_ready, 0),
                     saturating_sub(now, std::max(waits.written_at, waits.since)));
    waits.written_at = now;
}

void Tasks::write_unplaced_waits(Thread& thread, Nanos now) {
    WaitAccount& waits = thread.waits;
    const Nanos time = std::exchange(waits.unplaced, 0);
    waits.accounted += time;
    const Label leaf = waits.brief_stack.frames.empty() ? Label::wait_not_seen : Label::none;
    recorder_.sample(thread.track, waits.brief_stack, leaf, Activity::blocked, now, time, time);
}

void Tasks::account_unsampled(Thread& thread, Nanos now) {
    if (!thread.waits.last || !thread.accounted_until) return;
    const Nanos gap = saturating_sub(thread.waits.last->ran, *thread.accounted_until);
    // A sample may be on its way. From outside there is one for each period in user mode, so the rest is the kernel's.
    const bool outside = thread.sampler == Sampler::outside;
    if (gap < 4 * period_ + (outside ? 0 : 20 * millisecond)) return;
    const Nanos missed = gap - period_;
    recorder_.sample(thread.track, {}, outside ? Label::kernel : Label::unsampled, Activity::running, now, missed);
    *thread.accounted_until += missed;
}

}  // namespace fulcrum::collect
