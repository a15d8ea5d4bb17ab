// How each thread's time divides into running, being ready and waiting, before and in each step.
#pragma once

#include "analysis/explain/mixes.h"

namespace fulcrum::analysis::explain {

// Its three times add up to its length. A call that was woken begins then.
struct Segment {
    Nanos from = 0;
    Nanos to = 0;
    double running = 0;
    double ready = 0;
    double waiting = 0;
    Wait wait = Wait::no_wait;
    uint32_t mix = 0;
    uint32_t wait_mix = 0;
    // Where a device works, or the kernel starts or ends a process: the code that `ready` then stands for.
    uint32_t errand = none;

    bool wants_processor() const { return errand == none || running > 0; }
};

class Segments {
public:
    // Wants the steps linked. Shares out their CPU time.
    Segments(Graph& graph, const Mixes& mixes);

    // Not for a strand's first step.
    Segment before(uint32_t step) const;
    Segment in_call(uint32_t step) const;

    // For how long more threads of the run wanted a processor than it had.
    double crowded(Nanos from, Nanos to) const { return total_at(crowded_, to) - total_at(crowded_, from); }
    // The processors' time that the run wanted, up to what it had.
    double busy(Nanos from, Nanos to) const { return total_at(busy_, to) - total_at(busy_, from); }
    // The share of its processors that the run got while it was crowded. Other load took the rest.
    double supply() const { return supply_; }
    uint32_t most_at_once() const { return most_at_once_; }

private:
    void count_demand();
    double total_at(const std::vector<double>& totals, Nanos time) const;

    const Graph& graph_;
    const Mixes& mixes_;
    Nanos bin_ = 0;
    // Running totals, by bin.
    std::vector<double> crowded_;
    std::vector<double> busy_;
    double supply_ = 1;
    uint32_t most_at_once_ = 1;
};

}  // namespace fulcrum::analysis::explain
