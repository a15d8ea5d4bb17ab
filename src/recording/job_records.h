// The records of ranks and of their MPI calls, under the rules of records.h.
#pragma once

#include <string>
#include <vector>

#include "recording/record.h"
#include "wire/basics.h"
#include "wire/trace/kinds.h"

namespace fulcrum::recording {

// A rank's children have one too. A later record for the same process replaces it.
struct Rank : Record<39> {
    uint32_t pid = 0;
    uint32_t rank = 0;
    uint32_t ranks = 0;
    std::string job;
    FULCRUM_FIELDS(pid, rank, ranks, job)
};

// Where in the program an MPI call was made.
struct MpiContext : Record<40> {
    Id id = 0;
    Id call = 0;  // The frame of the wrapper.
    Id site = 0;
    Id before = 0;  // The frame of the traced call that took most of the time leading up to it.
    FULCRUM_FIELDS(id, call, site, before)
};

// What several effects in a block have in common.
struct MpiChannel {
    wire::MpiKind kind = wire::MpiKind::send;
    uint32_t peer = 0;  // Or the root.
    uint64_t key = 0;   // A message's wire::channel_of, a collective's communicator, or the MpiContext of polls.
    FULCRUM_FIELDS(kind, peer, key)

    bool operator==(const MpiChannel&) const = default;
};

// Some of one thread's MPI calls. Each is these LEB128 numbers: its context, the time since the one before ended, its
// duration, and how many effects it had. Each effect is three more: its place in `channels`, its amount, and how much
// its number differs from the last of that channel, modulo 2^32. The two ends of a message have the same number, and so
// have all the parts of a collective.
struct MpiBlock : Record<41, Stream::messages> {
    Id thread = 0;
    Nanos time = 0;
    Nanos until = 0;
    std::vector<MpiChannel> channels;
    std::string calls;
    FULCRUM_FIELDS(thread, time, until, channels, calls)
};

}  // namespace fulcrum::recording
