#include "analysis/totals/call_totals.h"

namespace fulcrum::analysis {

static Nanos rounded(FineTime time) { return (time + fine_per_nanosecond / 2) / fine_per_nanosecond; }

[[gnu::noinline]] void CallTotals::make_room(const Call& call) {
    of_functions_.resize(std::max<size_t>(of_functions_.size(), call.function + 1));
    of_threads_.resize(std::max<size_t>(of_threads_.size(), call.thread + 1));
}

void CallTotals::leave(const Call& call) {
    if (call.function >= of_functions_.size() || call.thread >= of_threads_.size()) [[unlikely]]
        make_room(call);
    const FineTime total = call.clock_ended - call.clock_began;
    const FineTime self = total - call.in_callees;
    const uint64_t count = call.is_new ? 1 : 0;
    Times& path = paths_.at(call.stack);
    path.self += self;
    path.calls += count;
    of_threads_[call.thread].in_calls += self;
    of_threads_[call.thread].calls += count;
    if (call.ended_unseen) [[unlikely]]
        ++paths_.function(call.function).ended_unseen;
    if (!call.is_timed) return;

    OfFunction& own = of_functions_[call.function];
    const Nanos duration = rounded(total + call.ran_before);
    own.timed += total + call.ran_before;
    own.durations.add(duration);
    if (duration >= own.to_beat) [[unlikely]]
        keep_slow(call, duration);
}

[[gnu::noinline]] void CallTotals::keep_slow(const Call& call, Nanos duration) {
    constexpr size_t most = 5;
    std::vector<SlowCall>& slowest = paths_.function(call.function).durations.slowest;
    slowest.insert(std::ranges::upper_bound(slowest, duration, std::greater(), &SlowCall::duration),
                   {duration,
                    saturating_sub(call.began, call.age),
                    threads_.row_of(call.thread),
                    {call.annotations.begin(), call.annotations.end()}});
    slowest.resize(std::min(slowest.size(), most));
    if (slowest.size() == most) of_functions_[call.function].to_beat = slowest.back().duration + 1;
}

void CallTotals::probes(uint32_t picoseconds, FineTime overhead) {
    if (picoseconds != 0) probe_picoseconds_ = picoseconds;
    overhead_ += overhead;
}

void CallTotals::finish(Profile& profile) {
    if (!profile.trace) return;
    for (uint32_t function = 0; function < of_functions_.size(); ++function) {
        const OfFunction& own = of_functions_[function];
        const uint64_t count = own.durations.count();
        if (count == 0) continue;
        Durations& durations = paths_.function(function).durations;
        durations = {count, rounded(own.timed / count), own.durations.percentile(50), own.durations.percentile(99),
                     std::move(durations.slowest)};
    }
    if (kind_ == Event::regions) {
        profile.trace->regions = paths_.finish();
        return;
    }
    for (uint32_t thread = 0; thread < of_threads_.size(); ++thread) {
        const OfThread& own = of_threads_[thread];
        if (own.in_calls + own.calls == 0) continue;
        Times& times = threads_[thread].times;
        times.total = times.self += own.in_calls / fine_per_nanosecond;
        times.calls += own.calls;
        profile.trace->calls += own.calls;
    }
    static_cast<Breakdown&>(profile) = paths_.finish();
    profile.threads = threads_.rows;
    profile.trace->probe_nanoseconds = probe_picoseconds_ / 1000.0;
    profile.trace->overhead = overhead_ / fine_per_nanosecond;
}

}  // namespace fulcrum::analysis
