// What a host's ranks know of the other hosts of their MPI job, each of which has a ledger of its own.
#pragma once

#include <atomic>

#include "wire/basics.h"

namespace fulcrum::wire {

// On the clock of the job's first host. Signed, since MPI takes the latest of several.
struct Moment {
    int64_t real = INT64_MIN;
    int64_t virtual_time = INT64_MIN;
};

struct JobLink {
    // Delays may travel with messages only if every rank takes part, or some would wait for ever.
    enum State : uint32_t { alone, undecided, linked };

    std::atomic<State> state;
    std::atomic<uint32_t> ranks_ready;
    std::atomic<int64_t> to_job_clock;
    std::atomic<Nanos> time_without_delays;  // In calls that may have waited, and that no delay travels with.
};

}  // namespace fulcrum::wire
