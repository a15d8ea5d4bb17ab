#include "analysis/causes/diagnosis.h"

#include "base/ranking.h"

namespace fulcrum::analysis {

Diagnosis::Diagnosis(const Symbols& symbols, StackTraits& traits) : run_{symbols, traits} {
#define FULCRUM_MAKE(name) detectors_.push_back(name(run_));
    FULCRUM_DETECTORS(FULCRUM_MAKE)
#undef FULCRUM_MAKE
}

Events Diagnosis::begin_recording(const Recording& recording) {
    // Only a recording with clues describes its machine.
    if (!recording.catalog().machine) return {};
    has_any_ = true;
    run_.recording = &recording;
    run_.has_all_threads = !recording.filter().narrows_threads();
    run_.stakes.begin_recording(recording);
    for (const auto& detector : detectors_) detector->begin_recording(recording.catalog());
    return {Event::samples, Event::heap_samples, Event::kernel_samples, Event::counters};
}

void Diagnosis::sample(const Sample& sample) {
    const std::string_view call = run_.traits.call_in(sample);
    const Traits traits = run_.traits.of(sample.stack);
    const bool polls = sample.origin.is_polling && sample.origin.leaf == recording::Label::none;
    const bool is_in_runtime =
        traits.service == Service::openmp || (traits.service == Service::mpi && !traits.starts_mpi && !traits.ends_mpi);
    const Seen seen = {sample,
                       *sample.clues,
                       traits,
                       call,
                       run_.symbols.threads[sample.thread],
                       sample.is_running() && (polls || is_in_runtime || call == "sched_yield")};
    run_.stakes.take(sample, seen.thread, seen.spins);
    for (const auto& detector : detectors_) detector->take(seen);
}

void Diagnosis::allocation(const Allocation& block) {
    for (const auto& detector : detectors_) detector->allocation(block);
}

void Diagnosis::faults_in(const Allocation& block, Nanos time) {
    for (const auto& detector : detectors_) detector->faults_in(block, time);
}

void Diagnosis::kernel_sample(std::string_view function) {
    for (const auto& detector : detectors_) detector->kernel_sample(function);
}

void Diagnosis::counted(uint32_t thread, const recording::Counted& burst) {
    for (const auto& detector : detectors_) detector->counted(thread, burst);
}

void Diagnosis::end_recording(const Recording& recording) {
    if (run_.recording == nullptr) return;
    run_.stakes.end_recording(recording);
    for (const auto& detector : detectors_) detector->end_recording(recording.catalog());
    run_.recording = nullptr;
}

void Diagnosis::finish(Profile& profile) {
    if (!has_any_) return;
    for (const auto& detector : detectors_) detector->conclude(profile);
    for (Finding& finding : profile.causes.findings) {
        if (finding.at_stake) finding.at_stake = std::min(*finding.at_stake, profile.duration);
    }
    put_largest_first(profile.causes.findings, &Finding::at_stake);
}

}  // namespace fulcrum::analysis
