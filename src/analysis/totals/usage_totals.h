// What a run used of the machine: metrics, and perf events by function, line and region.
#pragma once

#include <list>

#include "analysis/totals/sample_totals.h"

namespace fulcrum::analysis {

class UsageTotals final : public Analysis {
public:
    explicit UsageTotals(const Symbols& symbols) : symbols_(symbols) {}

    Events begin_recording(const Recording& recording) override;
    void metrics(const recording::Metrics& reading) override;
    void event_sample(const Sample& sample, recording::Id event) override;
    void enter(const Call& region) override { ++depths_[{region.thread, region.function}]; }
    void leave(const Call& region) override;
    void forget_stacks() override;
    void end_recording(const Recording& recording) override;
    void finish(Profile& profile) override;

private:
    using CountSoFar = std::pair<Nanos, uint64_t>;
    struct Counting {
        EventCounts counts;
        SampleTotals totals;
        std::map<uint32_t, std::vector<CountSoFar>> by_thread = {};
    };

    const Symbols& symbols_;
    Usage usage_;
    std::map<size_t, uint64_t> memory_by_job_;
    uint64_t frequency_readings_ = 0;
    std::list<Counting> events_;

    // Of the recording that is being read.
    const Recording* recording_ = nullptr;
    std::map<recording::Id, Counting*> events_by_id_;
    std::map<recording::Metric, uint64_t> before_window_;
    std::map<recording::Metric, uint64_t> most_;
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> depths_;  // By thread and region.
};

}  // namespace fulcrum::analysis
