#include "collect/census.h"

#include <fmt/core.h>

#include "base/clock.h"

namespace fulcrum::collect {

std::vector<int> Census::take(Nanos now, wire::Control* control) {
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
        if (control != nullptr) look_for_io_uring(process, *control, now);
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

void Census::look_for_io_uring(Process& process, wire::Control& control, Nanos now) {
    const bool uses_timers = process.used_kernel || control.tick_source == wire::TickSource::timer;
    if (control.avoid_timers || !process.has_runtime || !uses_timers || now < process.io_uring_checked_at + second)
        return;
    process.io_uring_checked_at = now;
    const auto is_ring = [](const Mapping& mapping) { return mapping.path.ends_with("[io_uring]"); };
    if (std::ranges::none_of(read_mappings(process.pid), is_ring)) return;
    control.avoid_timers = true;
    recorder_.warn(
        "io_uring",
        fmt::format("{} uses io_uring, whose waits a processor-time timer can end early with EINTR. {}", process.name,
                    control.tick_source == wire::TickSource::timer
                        ? "Without perf events there is no other tick; see `fulcrum doctor`."
                        : "Such timers were switched off, so [kernel] time is shown without its callers."));
}

}  // namespace fulcrum::collect
