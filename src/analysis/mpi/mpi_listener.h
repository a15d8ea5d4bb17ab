// What the MPI calls of a job did, and who waited for whom. Times are the job's.
#pragma once

#include <span>

#include "analysis/results/job.h"
#include "recording/job_records.h"

namespace fulcrum::analysis {

// A thread that calls MPI.
struct Party {
    uint32_t recording = 0;
    recording::Id thread = 0;
    uint32_t world = 0;
    uint32_t rank = 0;
};

struct MpiCall {
    Nanos began = 0;
    Nanos ended = 0;
    const Party* party = nullptr;
    // In its party's recording. As wide as the rest, so that a copy need not wait for narrower stores to finish.
    uint64_t context = 0;
};

struct Arrival {
    MpiCall call;
    Nanos time = 0;  // Before the call, if that only waited for the collective to end.
};

class Recording;

class MpiListener {
public:
    virtual ~MpiListener() = default;
    // For each recording, before any call.
    virtual void add_rank(size_t /*index*/, const Recording& /*recording*/) {}

    virtual bool wants_messages(const Party& /*one*/, const Party& /*other*/) const { return true; }
    virtual bool wants_collective(uint32_t /*number*/) const { return true; }

    virtual void call(const MpiCall& /*call*/) {}
    virtual void effect(const MpiCall& /*call*/, const recording::MpiChannel& /*channel*/, uint64_t /*amount*/) {}
    virtual void message(const MpiCall& /*send*/, const MpiCall& /*receive*/, uint64_t /*bytes*/) {}
    virtual void collective(wire::MpiKind /*kind*/, std::span<const Arrival> /*arrivals*/) {}
    // Once for each call that waited, with the last of those that it waited for.
    virtual void waited(const MpiCall& /*call*/, const MpiCall& /*late*/, Nanos /*time*/, WaitKind /*kind*/) {}
};

}  // namespace fulcrum::analysis
