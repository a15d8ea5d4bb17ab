#include "collect/sample/machine_watch.h"

#include "binary/code_quality.h"

namespace fulcrum::collect {

MachineWatch::MachineWatch(Run& run)
    : run_(run),
      machine_{{},
               possible_processors(),
               allowed_processors(run.options.pid),
               binary::widest_useful_vectors(),
               denormal_cost()} {
    machine_.page_bytes = page_size();
    machine_.cache_line_bytes = cache_line_here();
    run.recorder.writer().write(machine_);
}

void MachineWatch::step(Nanos now, bool has_drained) {
    if (!has_drained || now < next_poll_) return;
    auto earlier = std::exchange(threads_, {});
    for (const auto& [pid, process] : run_.registry.processes()) {
        for (const auto& [tid, thread] : process.threads) {
            if (!thread.waits.last || thread.track->record.id == 0) continue;
            Seen& seen = threads_[tid] = earlier.contains(tid) ? std::move(earlier[tid]) : Seen{0, machine_.given};
            const Nanos time = saturating_sub(thread.waits.last->ran, std::exchange(seen.ran, thread.waits.last->ran));
            std::vector<uint32_t> allowed = time != 0 ? allowed_processors(tid) : std::vector<uint32_t>();
            if (allowed.empty()) continue;
            run_.time_by_affinity[allowed] += time;
            if (allowed != seen.allowed)
                run_.recorder.writer().write(recording::Affinity{{}, thread.track->record.id, allowed});
            seen.allowed = std::move(allowed);
        }
    }
    // Often at first, since the run may be short.
    next_poll_ = now + std::min((now - run_.recorder.origin()) / 4, 100 * millisecond);
}

// The program may move to another cgroup. Once it has ended, its last one is still there to be read.
void MachineWatch::flush(Nanos now) {
    const std::optional<Quota> quota = processor_quota(pid_, machine_.processors.size());
    if (quota && (!quota_ || quota->folder != quota_->folder)) throttled_at_last_look_ = quota->throttled();
    if (quota) quota_ = quota;
    if (!quota_) return;
    const Nanos before = std::exchange(throttled_at_last_look_, std::max(quota_->throttled(), throttled_at_last_look_));
    if (run_.recorder.in_window(now)) machine_.throttled += throttled_at_last_look_ - before;
    machine_.quota = static_cast<uint32_t>(100 * quota_->processors);
    run_.recorder.writer().write_passing(machine_);
}

}  // namespace fulcrum::collect
