// Gives each communicator and window a key that is the same in all of its ranks, with no message sent.
#pragma once

#include <memory>
#include <optional>

#include "plugins/mpi/library.h"

namespace fulcrum::plugins::mpi {

struct Communicator : std::enable_shared_from_this<Communicator> {
    MPI_Comm handle = MPI_COMM_NULL;  // Null for a window.
    uint64_t key = 0;
    int own_rank = 0;
    bool is_inter = false;
    bool is_in_world = true;  // And so has no rank of another job.
    std::vector<int> peers;   // Their ranks in the world.
    uint32_t collectives = 0;

    std::optional<uint32_t> world_rank(int peer) const {
        if (peer < 0 || static_cast<size_t>(peer) >= peers.size() || peers[peer] < 0) return std::nullopt;
        return peers[peer];
    }
};

// Every interface has the same kind of handle for both, and an older mpi.h has no MPI_Session.
using Session = MPI_Info;

// A program may start MPI by MPI_Init, by sessions, or by both. Each returns whether MPI is in use afterwards.
bool set_has_world(bool has_world);
bool add_session(Session session);
bool remove_session(Session session);
// This rank's number in the job, and the job's size.
std::pair<int, int> place_in_world();

// Null for MPI_COMM_NULL. It lasts until the communicator is freed.
Communicator* find_communicator(MPI_Comm handle);
void add_communicator(MPI_Comm handle);
void remove_communicator(MPI_Comm handle);

Communicator* find_window(MPI_Win handle);
void add_window(MPI_Win handle, MPI_Comm parent);
void remove_window(MPI_Win handle);

}  // namespace fulcrum::plugins::mpi
