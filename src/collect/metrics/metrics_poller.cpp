#include "collect/metrics/metrics_poller.h"

#include "base/clock.h"

namespace fulcrum::collect {

using recording::Metric;

// A process's totals take in those of the children that it has waited for, so the sum over the living misses little.
Readings MetricsPoller::read_processes() {
    constexpr uint64_t kilobyte = 1024;
    Readings found;
    const auto earlier = std::exchange(switches_, {});
    for (const auto& [pid, process] : registry_.processes()) {
        const auto status = read_status(pid);
        if (!status) continue;
        found[Metric::processor_time] += status->processor_time;
        found[Metric::minor_faults] += status->minor_faults;
        found[Metric::major_faults] += status->major_faults;
        const std::string traffic = read_file(proc_path(pid, "io")).value_or("");
        found[Metric::disk_read] += sum_after(traffic, "read_bytes").first;
        found[Metric::disk_written] += sum_after(traffic, "write_bytes").first;
        uint64_t memory = 0;
        for (const int tid : status->threads == 1 ? std::vector{pid} : list_threads(pid)) {
            const std::string text = read_file(task_path(pid, tid, "status")).value_or("");
            memory = std::max(memory, sum_after(text, "VmRSS").first * kilobyte);
            found[Metric::peak_memory] =
                std::max(found[Metric::peak_memory], sum_after(text, "VmHWM").first * kilobyte);
            const auto& counts =
                switches_[tid] = {sum_after(text, "voluntary_ctxt").first, sum_after(text, "nonvoluntary_ctxt").first};
            for (size_t i = 0; i < counts.size(); ++i)
                all_switches_[i] += saturating_sub(counts[i], earlier.contains(tid) ? earlier.at(tid)[i] : 0);
        }
        if (memory != 0) found[Metric::memory] += memory;
    }
    found[Metric::voluntary_switches] = all_switches_[0];
    found[Metric::involuntary_switches] = all_switches_[1];
    return found;
}

void MetricsPoller::poll(Nanos now) {
    if (!recorder_.in_window(now)) return;
    Readings found = read_processes();
    found.merge(machine_.read());
    for (const auto& [metric, value] : found) {
        const bool starts_here = !has_begun_ && !is_level(metric) && (is_of_machine(metric) || !from_start_);
        if (starts_here) first_[metric] = value;
        if (!is_level(metric) || metric == Metric::peak_memory) highest_[metric] = std::max(highest_[metric], value);
    }
    has_begun_ = true;
    for (const auto& [metric, value] : highest_) found[metric] = value;
    recording::Metrics record = {{}, saturating_sub(now, recorder_.origin())};
    for (const auto& [metric, value] : found) record.values.push_back({metric, value - first_[metric]});
    if (devices_) record.devices = devices_->read();
    if (const Words& wanted = run_.options.interfaces; !wanted.empty()) {
        record.interfaces = machine_.interfaces();
        std::erase_if(record.interfaces, [&](const auto& one) { return std::ranges::count(wanted, one.name) == 0; });
    }
    recorder_.writer().write(record);
}

void MetricsPoller::finish(const RunEnd& end) {
    if (end.usage) take_final_usage(*end.usage);
    poll(end.time);
}

void MetricsPoller::step(Nanos now, bool has_drained) {
    constexpr Nanos rest_per_work = 300;
    // Not before the program has used one, since reading them wakes them.
    if (run_.has_met_device && !devices_) devices_.emplace();
    if (!has_drained || now < next_poll_) return;
    const Nanos used_before = read_clock(CLOCK_THREAD_CPUTIME_ID);
    poll(now);
    // Often at first, so that a short run has a curve too.
    const Nanos elapsed = saturating_sub(now, recorder_.window_start());
    const Nanos rest = std::max(100 * millisecond, (read_clock(CLOCK_THREAD_CPUTIME_ID) - used_before) * rest_per_work);
    next_poll_ = now + std::min(rest, 20 * millisecond + elapsed / 2);
}

void MetricsPoller::take_final_usage(const rusage& usage) {
    constexpr long block = 512;
    const auto time = [](const timeval& part) { return part.tv_sec * 1'000'000'000 + part.tv_usec * 1000; };
    for (const auto& [metric, value] : {std::pair(Metric::processor_time, time(usage.ru_utime) + time(usage.ru_stime)),
                                        {Metric::peak_memory, usage.ru_maxrss * 1024},
                                        {Metric::minor_faults, usage.ru_minflt},
                                        {Metric::major_faults, usage.ru_majflt},
                                        {Metric::voluntary_switches, usage.ru_nvcsw},
                                        {Metric::involuntary_switches, usage.ru_nivcsw},
                                        {Metric::disk_read, usage.ru_inblock * block},
                                        {Metric::disk_written, usage.ru_oublock * block}})
        highest_[metric] = std::max<uint64_t>(highest_[metric], value);
}

}  // namespace fulcrum::collect
