// The sink that looks for the causes of a sampled run's time. docs/findings.md gives the rules.
#pragma once

#include "analysis/causes/detector.h"
#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class Diagnosis final : public Analysis {
public:
    Diagnosis(const Symbols& symbols, StackTraits& traits);

    Events begin_recording(const Recording& recording) override;
    void sample(const Sample& sample) override;
    void allocation(const Allocation& block) override;
    void faults_in(const Allocation& block, Nanos time) override;
    void kernel_sample(std::string_view function) override;
    void counted(uint32_t thread, const recording::Counted& burst) override;
    void end_recording(const Recording& recording) override;
    // Wants the profile's metrics, events and job.
    void finish(Profile& profile) override;

private:
    Diagnosing run_;
    std::vector<std::unique_ptr<Detector>> detectors_;
    bool has_any_ = false;
};

}  // namespace fulcrum::analysis
