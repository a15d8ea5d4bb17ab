// The requests that will have an effect when they start or complete.
#pragma once

#include "plugins/mpi/communicators.h"

namespace fulcrum::plugins::mpi {

struct Pending {
    std::shared_ptr<Communicator> communicator;
    wire::MpiKind kind = wire::MpiKind::receive;
    bool is_persistent = false;
    bool is_active = true;
    bool has_status = true;  // Otherwise the next three stand in for it.
    int peer = 0;
    int tag = 0;  // Or a collective's number.
    uint64_t bytes = 0;
    uint64_t started = 0;  // In ticks.
};

void add_request(MPI_Request handle, Pending pending);
void remove_request(MPI_Request handle);
// Each is empty for a request that is of no interest.
std::optional<Pending> start_request(MPI_Request handle);
std::optional<Pending> complete_request(MPI_Request handle);

}  // namespace fulcrum::plugins::mpi
