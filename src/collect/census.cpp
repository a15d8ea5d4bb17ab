#include "collect/census.h"

#include "base/clock.h"
#include "collect/recorder.h"
#include "wire/tick_source.h"

namespace fulcrum::collect {

std::vector<int> Census::take(Nanos now) {
    std::vector<int> ended;
    std::set<int> suspects;
    for (auto& [pid, process] : tasks_.processes()) {
        const auto status = read_status(pid, pid);
        if (!status || status->process_has_ended() ||
            (process.start_time != 0 && process.start_time != status->start_time)) {
            ended.push_back(pid);
            continue;
        }
        process.start_time = status->start_time;
        const size_t alive = status->threads - (status->is_zombie() && !process.threads.contains(pid) ? 1 : 0);
        if (!recorder_.takes_samples()) continue;
        if (alive > process.threads.size() && !process.own_pid_namespace) look_for_strangers(process, suspects);
        if (process.has_runtime && !process.own_pid_namespace) check_handler(process, *status, now);
        for (auto& [tid, thread] : process.threads) {
            if (thread.sampler != Sampler::runtime) tasks_.account_unsampled(thread, now);
        }
    }
    suspects_ = std::move(suspects);
    outside_.tidy();
    return ended;
}

// A thread that is only starting or ending is unknown too, so it takes two sightings.
void Census::look_for_strangers(Process& process, std::set<int>& suspects) {
    for (const int tid : list_threads(process.pid)) {
        if (process.threads.contains(tid)) continue;
        const auto status = read_status(process.pid, tid);
        if (!status || status->is_zombie()) continue;
        if (!suspects_.contains(tid)) {
            suspects.insert(tid);
            continue;
        }
        Thread& thread = Tasks::thread(process, tid);
        if (process.has_runtime) thread.accounted_until = 0;
        // What it has used so far, nobody sampled.
        thread.waits.last = read_schedule(open_regular_file(task_path(process.pid, tid, "schedstat")));
        tasks_.account_unsampled(thread, thread.waits.written_at = read_clock());
        outside_.follow_thread(process, thread, {.descendants = process.perf_follows_threads});
    }
}

// A program can reset its signals behind libc's back. An exec does so too, for a moment, so it takes two sightings.
void Census::check_handler(Process& process, const TaskStatus& status, Nanos now) {
    const bool is_deaf = !status.catches(process.tick_signal);
    if (!std::exchange(process.seems_deaf, is_deaf) || !is_deaf) return;
    for (auto& [tid, thread] : process.threads) {
        if (thread.sampler != Sampler::runtime || !thread.accounted_until) continue;
        tasks_.account_unsampled(thread, now);
        const bool is_followed = outside_.follow_thread(process, thread, {}) == 0;
        recorder_.warn(
            "processes that reset the tick signal",
            process.name + " reset its signals behind libc's back, and " +
                (is_followed ? "was sampled from outside from then on." : "could not be sampled after that."));
    }
}

}  // namespace fulcrum::collect
