#include "collect/causal/job/job_hosts.h"

namespace fulcrum::collect {

void JobHosts::add_to_poll(std::vector<pollfd>& watched) const {
    if (leader_) leader_->add_to_poll(watched);
    if (follower_) follower_->add_to_poll(watched);
}

// A rank is ready once MPI_Init has returned, and by then the launcher has started all of this host's.
void JobHosts::step(wire::Causal& shared, Nanos now) {
    if (!leader_ && !follower_ && has_all_ranks()) shared.job.state = wire::JobLink::alone;
    if (!leader_ && !follower_ && !has_all_ranks() && shared.job.ranks_ready != 0)
        parts_.ranks.has_first_rank() ? void(leader_.emplace(parts_, now)) : void(follower_.emplace(parts_, now));
    if (leader_) leader_->step(shared, now);
    if (follower_) follower_->step(shared, now);
    follows_ = follower_ && shared.job.state != wire::JobLink::alone;
}

void JobHosts::share_experiment(const wire::Causal& shared) {
    if (leader_) leader_->share_experiment(shared.ledger);
}

void JobHosts::end_run(const wire::Causal& shared, Nanos elapsed, bool has_points) {
    Recorder& recorder = parts_.recorder;
    const bool is_linked = shared.job.state == wire::JobLink::linked;
    if (!is_linked && !has_all_ranks()) {
        recorder.warn("hosts", !leader_ && !follower_
                                   ? "The job's other hosts made experiments of their own, since it does not use MPI. "
                                     "Predictions are for one host at a time."
                                   : "The job's hosts did not find each other, so predictions leave out what ranks on "
                                     "other hosts would do. All ranks must run under `fulcrum causal`, with -o in a "
                                     "folder that they share, and be able to reach the host of rank 0 by TCP.");
    }
    if (is_linked && leader_ && !has_points)
        recorder.warn("hosts",
                      "Progress is measured on the host of rank 0, so a rank there must reach the progress point.");
    if (is_linked && shared.job.time_without_delays > elapsed * parts_.ranks.count() / 5)
        recorder.warn(
            "hosts",
            "Over a fifth of some ranks' time was in MPI calls that no delay travels with: sends that wait, "
            "non-blocking collectives, one-sided and file calls. Gains that come through those may be understated.");
    leader_.reset();
    follower_.reset();
}

}  // namespace fulcrum::collect
