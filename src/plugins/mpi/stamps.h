// Carries virtual time between hosts: a stamp goes ahead of each message, on a communicator of the plugin's own.
#pragma once

#include "plugins/mpi/communicators.h"

namespace fulcrum::plugins::mpi {

// Waits for the collectors to agree on whether every rank takes part.
void link_hosts();
void unlink_hosts();
bool hosts_are_linked();

void send_stamp(uint32_t rank, uint32_t channel, wire::Moment moment);
// For a message that has arrived. One that was only probed keeps its stamp.
std::optional<wire::Moment> receive_stamp(uint32_t rank, uint32_t channel, bool keeps);

// After a collective, in all of its ranks. Returns the latest moment of those that this rank depends on.
wire::Moment share_stamps(MPI_Comm communicator, wire::MpiKind kind, int root, wire::Moment own);

}  // namespace fulcrum::plugins::mpi
