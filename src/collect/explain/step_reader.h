// The source of steps: moves them from each thread's ring of steps into the recording.
#pragma once

#include <deque>

#include "collect/flight/slow_requests.h"
#include "recording/step_block.h"

namespace fulcrum::collect {

class StepReader final : public Source {
public:
    explicit StepReader(Run& run);

    void admit(const Process& process) override;
    void end_processes(const std::set<uint32_t>& keys) override;
    void step(Nanos now, bool has_drained) override;
    void flush(Nanos now) override;
    void write_unfinished() override;
    void finish(const RunEnd& end) override;

private:
    // Of the thread that is using a ring.
    using Strand = recording::StepEncoder;

    // Calls `visit(ring, its strand, its process's key)` for each ring that a known process has.
    template <class Visit>
    void for_each_ring(Visit visit);
    void read(wire::StepRing& ring, Strand& strand, uint32_t key);
    // For a thread that will write no more.
    void read_last(wire::StepRing& ring, Strand& strand, uint32_t key);
    void add_pending(const wire::StepRing& ring, Strand& strand, uint32_t key);
    void add(Strand& strand, const wire::Step& step, uint32_t key);
    void write(Strand& strand);

    Run& run_;
    SlowRequests slow_requests_{run_};
    std::deque<Strand> by_ring_;
    std::unordered_map<uint32_t, std::pair<uint32_t, uint32_t>> pids_;  // By key: as we see it, and as it does.
    recording::Id strand_count_ = 0;
};

}  // namespace fulcrum::collect
