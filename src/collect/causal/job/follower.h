// The collector on any other host, which makes the experiments that it is told to.
#pragma once

#include <list>

#include "collect/causal/job/connection.h"
#include "collect/causal/job/parts.h"

namespace fulcrum::collect {

class JobFollower {
public:
    JobFollower(const JobParts& parts, Nanos now) : parts_(parts), deadline_(now + time_to_meet) {}

    void add_to_poll(std::vector<pollfd>& watched) const;
    void step(wire::Causal& shared, Nanos now);

private:
    void look_for_invitation();
    void obey(const Order& order, wire::Causal& shared);
    void set_clock(const Order& answer, wire::JobLink& job);
    void send_status(const wire::JobLink& job);

    JobParts parts_;
    Nanos deadline_;
    Invitation invitation_;
    std::list<HostConnection> candidates_;
    std::optional<HostConnection> leader_;
    Nanos next_status_ = 0;
    Nanos phase_ = 0;
    // Of the answer that set the clock.
    Nanos best_round_trip_ = UINT32_MAX;
    Nanos best_at_ = 0;
    std::map<uint32_t, std::pair<Nanos, Nanos>> told_;  // Each target's running and waiting.
};

}  // namespace fulcrum::collect
