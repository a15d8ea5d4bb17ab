// The source that divides the kernel's time by function, where perf may look into the kernel.
//
// A perf event makes each context switch dearer, so it exists only in short bursts, and only for threads that have
// been seen in the kernel.
#pragma once

#include "collect/remote/perf_rings.h"
#include "collect/source.h"

namespace fulcrum::collect {

class KernelSampler final : public Source {
public:
    explicit KernelSampler(Run& run);

    void step(Nanos now, bool has_drained) override;
    void finish(const RunEnd& end) override;

private:
    void begin_burst(Nanos now);
    void end_burst();
    void write_names();

    Run& run_;
    PerfRings rings_;
    Nanos looked_at_;
    bool is_refused_ = false;
    Nanos next_change_ = 0;
    size_t samples_ = 0;
    std::unordered_map<int, Nanos> in_kernel_;  // By tid, at the last burst.
    std::unordered_map<int, recording::Id> followed_;
    std::map<uint64_t, recording::Id> places_;
};

}  // namespace fulcrum::collect
