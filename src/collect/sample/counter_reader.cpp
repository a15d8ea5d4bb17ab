#include "collect/sample/counter_reader.h"

#include <sys/ioctl.h>

#include <filesystem>

#include "base/clock.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

constexpr std::array<uint64_t, 4> counters = {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS,
                                              PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_BRANCH_MISSES};

// A program that reads counters itself, as with PAPI, would get other figures if it had to share them.
bool may_use_counters(int pid) {
    constexpr size_t most_descriptors = 1024;
    std::error_code error;
    size_t seen = 0;
    for (std::filesystem::directory_iterator at(proc_path(pid, "fd"), error), end; !error && at != end;
         at.increment(error)) {
        std::error_code closed;
        if (++seen > most_descriptors || std::filesystem::read_symlink(*at, closed) == "anon_inode:[perf_event]")
            return true;
    }
    return bool(error);
}

// By itself, or as `perf stat` counts its children.
bool may_be_counted_already(Registry& registry, int pid) {
    for (; registry.find(pid) != nullptr; pid = read_status(pid, pid).value_or(TaskStatus()).parent) {
        if (may_use_counters(pid)) return true;
    }
    return false;
}

}  // namespace

void CounterReader::step(Nanos now, bool has_drained) {
    constexpr Nanos burst_length = 15 * millisecond;
    constexpr Nanos mean_between_bursts = 150 * millisecond;
    if (is_off_ || !has_drained || now < next_change_ || !run_.recorder.in_window(now)) return;
    groups_.empty() ? begin_burst(now) : end_burst(now);
    next_change_ = now + (groups_.empty() ? mean_between_bursts / 2 + scatter(now, mean_between_bursts) : burst_length);
}

void CounterReader::begin_burst(Nanos now) {
    constexpr size_t most_threads = 4;
    const Nanos interval = now - std::exchange(looked_at_, now);
    std::vector<std::pair<int, const Thread*>> steady;
    const auto earlier = std::exchange(schedules_, {});
    for (const auto& [pid, process] : run_.registry.processes()) {
        for (const auto& [tid, thread] : process.threads) {
            if (!thread.waits.last || thread.track->record.id == 0) continue;
            const Schedule& schedule = schedules_[tid] = *thread.waits.last;
            const auto before = earlier.find(tid);
            if (before != earlier.end() && schedule.ran - before->second.ran > interval / 4 &&
                schedule.slices - before->second.slices < interval / millisecond)
                steady.emplace_back(pid, &thread);
        }
    }
    const size_t first = steady.empty() ? 0 : scatter(now, steady.size());
    for (size_t i = 0; i < std::min(steady.size(), most_threads) && !is_off_; ++i) {
        const auto [pid, thread] = steady[(first + i) % steady.size()];
        if (!may_be_counted_already(run_.registry, pid)) open_group(*thread);
    }
    if (is_off_) groups_.clear();
}

void CounterReader::open_group(const Thread& thread) {
    Group group = {thread.track->record.id, 0, {}};
    for (const uint64_t counter : counters) {
        perf_event_attr event = software_event(counter);
        event.type = PERF_TYPE_HARDWARE;
        event.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        event.disabled = group.events.empty() ? 1 : 0;
        group.events.push_back(
            open_perf_event(event, thread.tid, -1, group.events.empty() ? -1 : group.events[0].get()));
        if (group.events.back()) continue;
        // The others are about this thread, or this moment.
        is_off_ = errno != ESRCH && errno != EACCES && errno != EMFILE;
        return;
    }
    ioctl(group.events[0].get(), PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
    group.opened_at = read_clock();
    groups_.push_back(std::move(group));
}

void CounterReader::end_burst(Nanos now) {
    for (const Group& group : std::exchange(groups_, {})) {
        struct {
            uint64_t size;
            Nanos enabled;
            Nanos running;
            std::array<uint64_t, counters.size()> values;
        } reading = {};
        // The counters may have been someone else's, or the thread on a kind of core that has others.
        if (read(group.events[0].get(), &reading, sizeof reading) != sizeof reading ||
            reading.running <= reading.enabled / 2)
            continue;
        const auto [cycles, instructions, cache_misses, branch_misses] = reading.values;
        run_.recorder.writer().write(recording::Counted{{},
                                                        group.thread,
                                                        now - run_.recorder.origin(),
                                                        saturating_sub(now, group.opened_at),
                                                        cycles,
                                                        instructions,
                                                        cache_misses,
                                                        branch_misses});
    }
}

}  // namespace fulcrum::collect
