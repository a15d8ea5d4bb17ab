// The small tables of a trace: threads' lives, counters, marks, OpenMP's regions and Kokkos's uses.
#pragma once

#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class TraceTotals final : public Analysis {
public:
    TraceTotals(const Symbols& symbols, ThreadRows& threads) : symbols_(symbols), threads_(threads) {}

    Events begin_recording(const Recording& recording) override;
    void thread_change(const ThreadChange& change) override;
    void note(const Note& note) override;
    void team(const recording::Team& team) override;
    void kokkos(const recording::KokkosUse& use) override;
    // Gives the profile its `trace`, if it is of one.
    void finish(Profile& profile) override;

private:
    const Symbols& symbols_;
    ThreadRows& threads_;
    const Recording* recording_ = nullptr;
    Trace trace_;
};

}  // namespace fulcrum::analysis
