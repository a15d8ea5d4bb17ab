#include "collect/registry/census.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "collect/recorder.h"
#include "wire/tick_source.h"

namespace fulcrum::collect {

std::vector<int> Census::take(Nanos now) {
    std::vector<int> ended;
    std::set<int> suspects;
    for (auto& [pid, process] : registry_.processes()) {
        const auto status = read_status(pid, pid);
        if (!status || status->process_has_ended() ||
            (process.start_time != 0 && process.start_time != status->start_time)) {
            ended.push_back(pid);
            continue;
        }
        process.start_time = status->start_time;
        const size_t alive = status->threads - (status->is_zombie() && !process.threads.contains(pid) ? 1 : 0);
        if (!recorder_.takes_samples()) continue;
        if (alive > process.threads.size()) look_for_strangers(process, suspects);
        if (process.has_runtime) look_for_deaf_threads(process, *status, now);
        for (auto& [tid, thread] : process.threads) {
            if (thread.sampler != Sampler::runtime) registry_.account_unsampled(thread, now);
        }
    }
    suspects_ = std::move(suspects);
    remote_.tidy();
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
        Thread& thread = Registry::thread(process, tid);
        if (process.has_runtime) thread.accounted_until = 0;
        // What it has used so far, nobody sampled.
        thread.waits.last = read_schedule(open_regular_file(task_path(process.pid, tid, "schedstat")));
        registry_.account_unsampled(thread, thread.waits.written_at = read_clock());
        remote_.follow_thread(process, thread, {.descendants = process.perf_follows_threads});
    }
}

// A program can reset or block the tick behind libc's back, and the runtime blocks it while it holds such a signal of
// the program's own. An exec or a handler looks the same for a moment, so it takes two sightings.
void Census::look_for_deaf_threads(Process& process, const TaskStatus& status, Nanos now) {
    const bool has_handler = status.catches(process.tick_signal);
    for (auto& [tid, thread] : process.threads) {
        if (thread.sampler != Sampler::runtime || !thread.accounted_until) continue;
        const bool is_deaf = !has_handler || blocks_ticks(process, thread);
        if (!std::exchange(thread.seems_deaf, is_deaf) || !is_deaf) continue;
        registry_.account_unsampled(thread, now);
        const bool is_followed = remote_.follow_thread(process, thread, {}) == 0;
        recorder_.warn(
            "processes that ticks do not reach",
            fmt::format("{} {}, and {}.", process.name,
                        has_handler ? "kept SIGURG blocked in a thread" : "reset its signals behind libc's back",
                        is_followed ? "was sampled from outside from then on" : "could not be sampled after that"));
    }
}

bool Census::blocks_ticks(const Process& process, const Thread& thread) const {
    // A pause of an experiment's is spent in the handler.
    if (has_pauses_ || !thread.waits.last || thread.waits.last->ran < thread.accounted_until.value_or(0) + longest_gap_)
        return false;
    const auto status = read_status(process.pid, thread.tid);
    return status && status->blocks(process.tick_signal);
}

}  // namespace fulcrum::collect
