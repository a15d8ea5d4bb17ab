// The fulcrums that one launcher has started on this host.
//
// A launcher that gives up on a job kills each rank's process group. So the process that it started only stands in, and
// a child outside that group collects. For experiments the first to come collects for all, and the rest are its guests.
#pragma once

#include "base/files.h"
#include "collect/options.h"
#include "wire/handshake.h"

namespace fulcrum::collect {

class HostRanks {
public:
    HostRanks(RankPlace place, const Options& options);

    // Returns only in the collector, unless it has an exit status to give. Throws CannotRun or Failure.
    std::optional<int> part_ways();

    const RankPlace& place() const { return place_; }
    // As it was asked for, with no rank in it.
    const std::string& common_output() const { return options_.output; }
    uint32_t count() const { return count_; }
    bool has_first_rank() const { return has_first_rank_; }

    // Once the program has been forked, and so has the launcher's group.
    static void leave_process_group();
    // Admits guests, and lets go of whoever has finished while others run on, since the launcher may be waiting to
    // learn of a failure. `status` is that of the collector's own program. Returns whether any guest is still running.
    bool serve(const char* ticket, std::optional<int> status);

private:
    struct Guest {
        Descriptor connection;
        bool has_ended = false;
    };

    std::optional<int> run_as_guest(const Descriptor& connection);
    int stand_in_for(int collector, const Descriptor& early_status) const;

    RankPlace place_;
    const Options& options_;
    Descriptor listener_;
    Descriptor stand_in_;
    std::vector<Guest> guests_;
    uint32_t count_ = 1;
    bool has_first_rank_;
};

}  // namespace fulcrum::collect
