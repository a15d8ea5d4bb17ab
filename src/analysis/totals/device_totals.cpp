#include "analysis/totals/device_totals.h"

#include "base/ranking.h"

namespace fulcrum::analysis {

Events DeviceTotals::begin_recording(const Recording& recording) {
    if (recording.catalog().queues.all().empty()) return {Event::library_calls};
    return {Event::library_calls, Event::device_work, Event::call_entries, Event::calls};
}

void DeviceTotals::library_call(const LibraryCall& call) {
    if (!wire::is_of_device(call.operation)) return;
    DeviceUse& use = devices_.calls[{call.operation == wire::OperationKind::device_wait, std::string(call.name)}];
    use.add(call.duration, call.bytes, call.site);
    use.failures += call.failed ? 1 : 0;
}

void DeviceTotals::device_work(const DeviceWork& work) {
    constexpr size_t most_gaps = 1'000'000;
    DeviceUse& use = devices_.work[{work.kind, std::string(work.name)}];
    use.add(work.duration, work.bytes, work.site);
    if (work.duration >= use.longest) std::tie(use.longest, use.shape) = std::tie(work.duration, work.shape);
    Device& device = devices_.all[std::string(work.device)];
    Nanos& until = busy_until_.try_emplace(&device, work.began).first->second;
    const Nanos ended = work.began + work.duration;
    device.busy += saturating_sub(ended, std::max(until, work.began));
    device.span += saturating_sub(ended, until);
    device.gap_count += work.began > until ? 1 : 0;
    if (saturating_sub(work.began, until) >= shortest_gap_)
        gaps_.push_back({until, work.began, &device, work.launcher, work.site});
    until = std::max(until, ended);
    for (; gaps_.size() >= most_gaps; shortest_gap_ *= 2)
        std::erase_if(gaps_, [&](const Gap& gap) { return gap.ended - gap.began < 2 * shortest_gap_; });
}

// All of a recording's work comes before its calls.
void DeviceTotals::hand_out_gaps() {
    if (std::exchange(gaps_are_handed_out_, true)) return;
    std::ranges::sort(gaps_, {}, &Gap::began);
    for (Gap& gap : gaps_) {
        if (gap.launcher) launchers_[*gap.launcher].gaps.push_back(&gap);
    }
}

// Shares each gap out among the functions in which the thread that launched the next work spent it.
DeviceTotals::Launcher& DeviceTotals::pass(uint32_t thread, Nanos now) {
    hand_out_gaps();
    Launcher& launcher = launchers_[thread];
    const Nanos since = std::exchange(launcher.time, now);
    const uint32_t function = launcher.calls.back();
    while (launcher.first < launcher.gaps.size() && launcher.gaps[launcher.first]->ended <= since) ++launcher.first;
    for (size_t i = launcher.first; i < launcher.gaps.size() && launcher.gaps[i]->began < now; ++i) {
        Gap& gap = *launcher.gaps[i];
        const Nanos time = saturating_sub(std::min(now, gap.ended), std::max(since, gap.began));
        idle_during_[{gap.device, function}] += time;
        if (function == gap.function) {
            gap.lead += time;
        } else if (time > gap.lead) {
            gap.lead = time - gap.lead;
            gap.function = function;
        } else {
            gap.lead -= time;
        }
    }
    return launcher;
}

CodePlace DeviceTotals::place_of(uint32_t function) const {
    const Symbols::Function& known = symbols_.functions[function];
    return {function != 0 ? known.name : "[untraced code]", symbols_.files[known.file].path, known.line};
}

void DeviceTotals::end_recording(const Recording& /*recording*/) {
    constexpr size_t most_listed = 1000;
    hand_out_gaps();
    for (const auto& [thread, launcher] : launchers_) pass(thread, UINT64_MAX);
    for (const auto& [key, time] : std::exchange(idle_during_, {}))
        key.first->idle_during[place_of(key.second)] += time;
    launchers_.clear();
    busy_until_.clear();
    gaps_are_handed_out_ = false;

    const auto length = [](const auto& gap) { return gap.ended - gap.began; };
    std::ranges::sort(gaps_, std::greater(), length);
    std::map<Device*, size_t> listed;
    for (const Gap& gap : std::exchange(gaps_, {})) {
        if (listed[gap.device]++ < most_listed)
            gap.device->gaps.push_back({gap.began, gap.ended, gap.site, place_of(gap.function)});
    }
    for (const auto& [device, count] : listed) {
        put_largest_first(device->gaps, length);
        device->gaps.resize(std::min(device->gaps.size(), most_listed));
    }
}

void DeviceTotals::finish(Profile& profile) {
    if (profile.trace) profile.trace->devices = std::move(devices_);
}

}  // namespace fulcrum::analysis
