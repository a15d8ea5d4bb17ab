// The collector on the host of rank 0, which chooses the experiments for all and measures their progress.
#pragma once

#include <list>

#include "collect/causal/job/connection.h"
#include "collect/causal/job/parts.h"

namespace fulcrum::collect {

class JobLeader {
public:
    JobLeader(const JobParts& parts, Nanos now);
    ~JobLeader() { withdraw_invitation(); }
    JobLeader(const JobLeader&) = delete;
    JobLeader& operator=(const JobLeader&) = delete;

    void add_to_poll(std::vector<pollfd>& watched) const;
    void step(wire::Causal& shared, Nanos now);
    // Tells the followers, if a phase has begun.
    void share_experiment(const wire::Ledger& ledger);

private:
    struct Follower {
        HostConnection connection;
        bool is_known = false;
        uint32_t ranks_ready = 0;
    };

    void invite();
    void withdraw_invitation();
    void take(Follower& follower, const HostStatus& status, Nanos now);
    void tell_all();

    JobParts parts_;
    Nanos deadline_;
    Invitation invitation_;
    Descriptor listener_;
    std::list<Follower> followers_;
    Order order_;
};

}  // namespace fulcrum::collect
