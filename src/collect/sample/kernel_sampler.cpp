#include "collect/sample/kernel_sampler.h"

#include <cstring>
#include <fstream>

#include "base/clock.h"
#include "collect/machine.h"

namespace fulcrum::collect {
namespace {

constexpr Nanos burst_length = 15 * millisecond;
constexpr Nanos mean_between_bursts = 150 * millisecond;

perf_event_attr kernel_event() {
    perf_event_attr event = software_event(PERF_COUNT_SW_TASK_CLOCK);
    event.exclude_kernel = 0;
    event.exclude_user = event.exclude_callchain_user = 1;
    event.sample_period = 500 * microsecond;
    event.sample_type = PERF_SAMPLE_CALLCHAIN;
    event.sample_max_stack = 1;
    return event;
}

}  // namespace

KernelSampler::KernelSampler(Run& run) : run_(run), rings_(kernel_event()), looked_at_(read_clock()) {}

void KernelSampler::step(Nanos now, bool has_drained) {
    if (!has_drained || (is_refused_ && followed_.empty()) || now < next_change_ || !run_.recorder.in_window(now))
        return;
    if (followed_.empty()) {
        begin_burst(now);
    } else {
        end_burst();
    }
    next_change_ = now + (followed_.empty() ? scatter(now, 2 * mean_between_bursts) : burst_length);
}

void KernelSampler::begin_burst(Nanos now) {
    // Each takes a descriptor for every processor.
    const size_t most_threads = std::clamp<size_t>(128 / sysconf(_SC_NPROCESSORS_CONF), 1, 8);
    const Nanos least = std::max(saturating_sub(now, std::exchange(looked_at_, now)) / 8, burst_length);
    std::vector<const Thread*> busy;
    auto earlier = std::exchange(in_kernel_, {});
    for (const auto& [pid, process] : run_.registry.processes()) {
        for (const auto& [tid, thread] : process.threads) {
            in_kernel_[tid] = thread.in_kernel;
            if (thread.in_kernel >= earlier[tid] + least) busy.push_back(&thread);
        }
    }
    const size_t first = busy.empty() ? 0 : scatter(now, busy.size());
    for (size_t i = 0; i < std::min(busy.size(), most_threads) && !is_refused_; ++i) {
        const Thread& thread = *busy[(first + i) % busy.size()];
        // PerfRings would settle for user mode.
        if (samples_ == 0) is_refused_ = !open_perf_event(kernel_event(), thread.tid, -1) && errno != ESRCH;
        if (!is_refused_ && rings_.follow(thread.tid, {}) == 0) followed_[thread.tid] = thread.track->record.id;
    }
    if (followed_.empty()) rings_.close_events();
}

void KernelSampler::end_burst() {
    rings_.close_events();
    rings_.drain(UINT64_MAX, [&](const perf_event_header& header, std::span<const std::byte> body, Nanos time) {
        if (header.type != PERF_RECORD_SAMPLE) return;
        unwind::Cursor in({reinterpret_cast<const uint8_t*>(body.data()), body.size(), 0});
        in.fixed<int32_t>();
        const auto thread = followed_.find(in.fixed<int32_t>());
        in.fixed<Nanos>();
        // The first entry only says that the kernel's addresses follow.
        if (thread == followed_.end() || in.fixed<uint64_t>() < 2 || in.fixed<uint64_t>() != PERF_CONTEXT_KERNEL)
            return;
        ++samples_;
        const recording::Id place = places_.try_emplace(in.fixed<uint64_t>(), places_.size() + 1).first->second;
        run_.recorder.writer().write(
            recording::KernelSample{{}, thread->second, saturating_sub(time, run_.recorder.origin()), place});
    });
    followed_.clear();
}

void KernelSampler::finish(const RunEnd& /*end*/) {
    // Reading the kernel's names takes a twentieth of a second, which a few samples are not worth.
    constexpr size_t fewest_samples = 30;
    if (!followed_.empty()) end_burst();
    if (samples_ >= fewest_samples) write_names();
}

// The file is not wholly in order, and has zeros for those who may not know the addresses.
void KernelSampler::write_names() {
    std::map<uint64_t, std::pair<uint64_t, std::string>> nearest;  // For the first place at or after a symbol.
    std::ifstream symbols("/proc/kallsyms");
    for (std::string line; std::getline(symbols, line);) {
        char* rest = nullptr;
        const uint64_t start = std::strtoull(line.c_str(), &rest, 16);
        const std::string_view name = std::string_view(rest).substr(std::min<size_t>(std::strlen(rest), 3));
        const auto place = places_.lower_bound(start);
        if (start == 0 || place == places_.end() || name.starts_with("__pfx_")) continue;
        if (auto& known = nearest[place->first]; start > known.first)
            known = {start, std::string(name.substr(0, name.find_first_of("\t.")))};
    }
    std::string name;
    for (const auto& [address, place] : places_) {
        if (nearest.contains(address)) name = nearest[address].second;
        if (!name.empty()) run_.recorder.writer().write(recording::KernelFunction{{}, place, name});
    }
}

}  // namespace fulcrum::collect
