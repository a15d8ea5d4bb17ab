// Has the hosts of one MPI job make the same experiment at the same time. docs/causal-method.md has the rules.
#pragma once

#include "collect/causal/job/follower.h"
#include "collect/causal/job/leader.h"

namespace fulcrum::collect {

class JobHosts {
public:
    explicit JobHosts(const JobParts& parts) : parts_(parts) {}

    void add_to_poll(std::vector<pollfd>& watched) const;
    void step(wire::Causal& shared, Nanos now);
    void share_experiment(const wire::Causal& shared);
    // Whether another host chooses the experiments.
    bool follows() const { return follows_; }
    void end_run(const wire::Causal& shared, Nanos elapsed, bool has_points);

private:
    bool has_all_ranks() const { return parts_.ranks.count() >= parts_.ranks.place().record.ranks; }

    JobParts parts_;
    std::optional<JobLeader> leader_;
    std::optional<JobFollower> follower_;
    bool follows_ = false;
};

}  // namespace fulcrum::collect
