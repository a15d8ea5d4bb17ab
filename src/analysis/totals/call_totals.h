// Elapsed time and durations of a trace's calls, or of its regions.
#pragma once

#include "analysis/totals/analysis.h"
#include "analysis/totals/histogram.h"
#include "analysis/totals/path_totals.h"

namespace fulcrum::analysis {

class CallTotals final : public Analysis {
public:
    // `kind` is Event::calls or Event::regions.
    CallTotals(const Symbols& symbols, ThreadRows& threads, Event kind)
        : paths_(symbols, {.has_lines = false, .prunes_tree = true, .units_per_nanosecond = fine_per_nanosecond}),
          threads_(threads),
          kind_(kind) {}

    Events begin_recording(const Recording& /*recording*/) override { return {kind_}; }
    void leave(const Call& call) override;
    void probes(uint32_t picoseconds, FineTime overhead) override;
    void after_unseen_end(uint32_t function, Nanos time) override {
        paths_.function(function).after_unseen_ends += time;
    }
    void throttled(uint32_t function) override { paths_.function(function).throttled = true; }
    void forget_stacks() override { paths_.fold(); }
    void finish(Profile& profile) override;

private:
    struct OfFunction {
        FineTime timed = 0;
        Nanos to_beat = 0;  // For a place among the slowest.
        Histogram durations;
    };
    struct OfThread {
        FineTime in_calls = 0;
        uint64_t calls = 0;
    };

    void make_room(const Call& call);
    void keep_slow(const Call& call, Nanos duration);

    PathTotals paths_;
    ThreadRows& threads_;
    Event kind_;
    std::vector<OfFunction> of_functions_;
    std::vector<OfThread> of_threads_;
    FineTime overhead_ = 0;
    uint32_t probe_picoseconds_ = 0;
};

}  // namespace fulcrum::analysis
