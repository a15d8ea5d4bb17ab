// The sink that keeps each thread's latest stack.
#pragma once

#include "analysis/stream/sink.h"

namespace fulcrum::analysis {

class LastStacks final : public Sink {
public:
    explicit LastStacks(const Symbols& symbols) : symbols_(symbols) {}

    Events begin_recording(const Recording& recording) override {
        warnings_ = recording.catalog().warnings;
        return {Event::samples};
    }

    void sample(const Sample& sample) override {
        if (sample.origin.frame == 0 || sample.activity == recording::Activity::ready) return;
        Last& last = by_tid_[symbols_.threads[sample.thread].tid];
        if (sample.time < last.time) return;
        last = {sample.time, {}};
        for (uint32_t stack = sample.stack; stack != 0; stack = symbols_.stacks[stack].caller)
            last.places.push_back(symbols_.stacks[stack].place);
    }

    // Places, innermost first.
    std::vector<uint32_t> of(uint32_t tid) const {
        return by_tid_.contains(tid) ? by_tid_.at(tid).places : std::vector<uint32_t>();
    }
    // The collector's, which say why stacks are missing.
    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    struct Last {
        Nanos time = 0;
        std::vector<uint32_t> places;
    };

    const Symbols& symbols_;
    std::map<uint32_t, Last> by_tid_;
    std::vector<std::string> warnings_;
};

}  // namespace fulcrum::analysis
