#include "analysis/totals/sample_totals.h"

#include "base/source_paths.h"

namespace fulcrum::analysis {

Events SampleTotals::begin_recording(const Recording& recording) {
    const Catalog& catalog = recording.catalog();
    has_ranks_ = !catalog.ranks.empty();
    is_sampled_ = is_sampled_ || (catalog.trace && catalog.trace->samples);
    return {Event::samples};
}

// By its library, since a tail call may have left no frame of the function that was called.
bool SampleTotals::is_in_mpi(uint32_t stack) {
    for (auto next = static_cast<uint32_t>(within_.size()); next <= stack; ++next) {
        const std::string& module = symbols_.functions[symbols_.function_of(next)].module;
        const bool is_mpi = is_mpi_library(module);
        // The library's own threads have only libc below it.
        Within within = within_[symbols_.stacks[next].caller];
        if (within == Within::start && (is_mpi || !is_runtime_library(module)))
            within = is_mpi ? Within::librarys_thread : Within::program;
        within_.push_back(is_mpi && within == Within::program ? Within::mpi : within);
    }
    return within_[stack] == Within::mpi;
}

void SampleTotals::sample(const Sample& sample) {
    const auto measure = sample.is_running() ? &Times::self : &Times::wait;
    OfThread& thread = of_recording_[sample.thread];
    paths_.at(sample.stack).*measure += sample.weight;
    thread.sums.times.*measure += sample.weight;
    if (has_ranks_ && is_in_mpi(sample.stack)) thread.sums.in_mpi.*measure += sample.weight;
    if (sample.activity == recording::Activity::ready) thread.sums.ready += sample.weight;
    if (!sample.is_running()) {
        paths_.at(sample.stack).stalled += sample.weight;
        if (idle_) idle_->take(sample);
        return;
    }
    thread.by_function[symbols_.function_of(sample.stack)] += sample.weight;
    samples_ += sample.origin.has_callers ? 1 : 0;
}

void SampleTotals::forget_stacks() {
    if (idle_) {
        idle_->for_each([&](uint32_t thread, uint32_t stack, Nanos time) {
            paths_.at(stack).stalled -= time;
            idle_by_thread_[thread] += time;
        });
    }
    paths_.fold();
    within_.resize(1);
}

void SampleTotals::end_recording(const Recording& /*recording*/) {
    for (const auto& [number, own] : std::exchange(of_recording_, {})) {
        Thread& thread = threads_[number];
        const auto hottest =
            std::ranges::max_element(own.by_function, {}, [](const auto& item) { return item.second; });
        if (hottest != own.by_function.end() && own.sums.times.self > thread.times.self)
            thread.hottest_function = paths_.row_of(hottest->first);
        thread.times.self += own.sums.times.self;
        thread.times.total = thread.times.self;
        thread.times.wait += own.sums.times.wait;
        thread.times.stalled += own.sums.times.wait;
        thread.ready += own.sums.ready;
        thread.in_mpi.self += own.sums.in_mpi.self;
        thread.in_mpi.wait += own.sums.in_mpi.wait;
    }
}

Breakdown SampleTotals::breakdown() {
    Breakdown found = paths_.finish();
    for (const auto& [thread, time] : idle_by_thread_) threads_[thread].times.stalled -= time;
    found.threads = std::move(threads_.rows);
    found.samples = samples_;
    found.processor_time = found.call_tree[0].times.total;
    found.wait_time = found.call_tree[0].times.wait;
    return found;
}

void SampleTotals::finish(Profile& profile) {
    if (!profile.trace) static_cast<Breakdown&>(profile) = breakdown();
    if (profile.trace && is_sampled_) profile.trace->sampled = breakdown();
}

}  // namespace fulcrum::analysis
