#include "analysis/devices/device_totals.h"

#include "analysis/events/call_replay.h"

namespace fulcrum::analysis {

std::string title_of(wire::DeviceKind kind, const std::string& name) {
    constexpr std::array copies = {"copy to device", "copy to host", "copy on device", "copy", "fill"};
    return wire::is_copy(kind) ? copies[static_cast<size_t>(kind) - 1] : name;
}

// Shares each gap out among the functions in which its launching thread spent it.
class DeviceTotals::HostActivity final : public EventSink {
public:
    HostActivity(const Source& source, std::vector<Gap>& gaps)
        : index_(symbols_), replay_(source.catalog(), index_, *this) {
        index_.begin_recording(source);
        std::ranges::sort(gaps, {}, &Gap::began);
        for (Gap& gap : gaps) {
            if (gap.thread != 0) threads_[index_.thread(gap.thread)].gaps.push_back(&gap);
        }
    }

    void add(const recording::CallBlock& block) {
        if (!block.of_regions && threads_.contains(index_.thread(block.thread))) replay_.add(block);
    }

    CodePlace place_of(uint32_t number) const {
        const Symbols::Function& function = symbols_.functions[number];
        return {number != 0 ? function.name : "[untraced code]", symbols_.files[function.file].path, function.line};
    }

    void finish() {
        replay_.finish();
        for (auto& [number, thread] : threads_) pass(thread, UINT64_MAX);
        for (const auto& [key, time] : times_) key.first->idle_during[place_of(key.second)] += time;
    }

private:
    struct Launcher {
        std::vector<Gap*> gaps;
        size_t first = 0;
        std::vector<uint32_t> calls = {0};
        Nanos time = 0;
    };

    void enter(const Call& call, Nanos /*spent*/) override {
        pass(threads_[call.thread], call.began).calls.push_back(call.function);
    }
    void leave(const Call& call, Nanos /*spent*/) override { pass(threads_[call.thread], call.ended).calls.pop_back(); }

    Launcher& pass(Launcher& thread, Nanos now) {
        const Nanos since = std::exchange(thread.time, now);
        const uint32_t function = thread.calls.back();
        while (thread.first < thread.gaps.size() && thread.gaps[thread.first]->ended <= since) ++thread.first;
        for (size_t i = thread.first; i < thread.gaps.size() && thread.gaps[i]->began < now; ++i) {
            Gap& gap = *thread.gaps[i];
            const Nanos time = saturating_sub(std::min(now, gap.ended), std::max(since, gap.began));
            times_[{gap.device, function}] += time;
            const bool takes_lead = function != gap.function && time > gap.lead;
            gap.lead = function == gap.function ? gap.lead + time : takes_lead ? time - gap.lead : gap.lead - time;
            if (takes_lead) gap.function = function;
        }
        return thread;
    }

    Symbols symbols_;
    SymbolIndex index_;
    CallReplay replay_;
    std::unordered_map<uint32_t, Launcher> threads_;
    std::map<std::pair<Device*, uint32_t>, Nanos> times_;
};

void DeviceTotals::add_call(const recording::Operation& operation, size_t site) {
    DeviceUse& use = devices_.calls[{operation.subject == wire::Subject::device_wait,
                                     source_->catalog().callables[operation.call].name}];
    use.add(operation.duration, operation.amount, site);
    use.failures += operation.failed && !operation.unfinished ? 1 : 0;
}

void DeviceTotals::add_in_order(const recording::DeviceWork& work) {
    constexpr size_t most_gaps = 1'000'000;
    const Catalog& catalog = source_->catalog();
    const auto site = static_cast<uint32_t>(sites_.indexes_of(work.site).brief);
    devices_.work[{work.kind, title_of(work.kind, catalog.names[work.name].text)}].add(work.duration, work.bytes, site);
    Device& device = devices_.all[catalog.queues[work.queue].device];
    Nanos& until = busy_until_.try_emplace(&device, work.time).first->second;
    const Nanos ended = work.time + work.duration;
    device.busy += saturating_sub(ended, std::max(until, work.time));
    device.span += saturating_sub(ended, until);
    device.gap_count += work.time > until ? 1 : 0;
    if (saturating_sub(work.time, until) >= shortest_gap_)
        gaps_.push_back({until, work.time, &device, work.thread, site});
    until = std::max(until, ended);
    for (; gaps_.size() >= most_gaps; shortest_gap_ *= 2)
        std::erase_if(gaps_, [&](const Gap& gap) { return gap.ended - gap.began < 2 * shortest_gap_; });
}

void DeviceTotals::end_recording() {
    constexpr size_t most_listed = 1000;
    order_.finish();
    busy_until_.clear();
    if (gaps_.empty()) return;
    HostActivity activity(*source_, gaps_);
    source_->read_trace([&](recording::AnyRecord& record) {
        if (const auto* block = std::get_if<recording::CallBlock>(&record)) activity.add(*block);
    });
    activity.finish();
    const auto length = [](const auto& gap) { return gap.ended - gap.began; };
    std::ranges::sort(gaps_, std::greater(), length);
    std::map<Device*, size_t> listed;
    for (const Gap& gap : std::exchange(gaps_, {})) {
        if (listed[gap.device]++ < most_listed)
            gap.device->gaps.push_back({gap.began, gap.ended, gap.site, activity.place_of(gap.function)});
    }
    for (const auto& [device, count] : listed) {
        std::ranges::stable_sort(device->gaps, std::greater(), length);
        device->gaps.resize(std::min(device->gaps.size(), most_listed));
    }
}

}  // namespace fulcrum::analysis
