#include "collect/causal/job/follower.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>

#include "base/clock.h"

namespace fulcrum::collect {

void JobFollower::add_to_poll(std::vector<pollfd>& watched) const {
    if (leader_) watched.push_back(leader_->to_poll());
}

void JobFollower::look_for_invitation() {
    const std::filesystem::path path = parts_.invitation_path();
    // Opening the folder makes NFS forget that the file was not there.
    const Descriptor folder(open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    const Descriptor file = open_regular_file(path);
    struct stat status = {};
    if (fstat(file.get(), &status) != 0 || status.st_uid != geteuid()) return;
    const std::string bytes = read_whole(file).value_or("");
    std::string_view rest = bytes;
    if (!recording::decode(rest, invitation_)) return;
    for (const uint32_t host : invitation_.addresses) {
        const sockaddr_in address = {AF_INET, invitation_.port, {host}};
        Descriptor own(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        if (connect(own.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
            errno == EINPROGRESS)
            candidates_.emplace_back(std::move(own));
    }
}

// The quickest answer is the most exact, until the clocks have had time to drift.
void JobFollower::set_clock(const Order& answer, wire::JobLink& job) {
    constexpr Nanos fastest_drift = 500;
    const Nanos now = read_clock();
    const Nanos round_trip = now - answer.answers;
    if (round_trip > best_round_trip_ + (now - best_at_) / fastest_drift) return;
    best_round_trip_ = round_trip;
    best_at_ = now;
    job.to_job_clock = static_cast<int64_t>(answer.time - (now - round_trip / 2));
}

void JobFollower::obey(const Order& order, wire::Causal& shared) {
    if (order.answers != 0) set_clock(order, shared.job);
    if (shared.job.state == wire::JobLink::undecided) shared.job.state = order.state;
    if (order.state != wire::JobLink::linked || std::exchange(phase_, order.phase) == order.phase) return;
    const wire::Experiment experiment = {order.has_target ? parts_.scope.id_of(order.target) : 0, order.percent,
                                         order.check};
    if (experiment.target != 0) parts_.shares.publish(experiment.target, shared.shares);
    shared.ledger.select(experiment, read_clock());
}

void JobFollower::send_status(const wire::JobLink& job) {
    HostStatus status = {invitation_.password, job.ranks_ready};
    for (const auto& [id, seen] : parts_.times.all()) {
        const auto [running, waiting] = std::exchange(told_[id], {seen.running, seen.waiting});
        if (running == seen.running && waiting == seen.waiting) continue;
        TimeOnHost& time =
            status.times.emplace_back(TimeOnHost{seen.target.name, seen.running - running, seen.waiting - waiting});
        time.target.selected_by.assign(seen.target.selected_by.begin(), seen.target.selected_by.end());
    }
    status.sent = read_clock();
    if (leader_) leader_->send(status);
}

void JobFollower::step(wire::Causal& shared, Nanos now) {
    if (invitation_.port == 0 && now < deadline_) look_for_invitation();
    for (HostConnection& candidate : candidates_) {
        const std::optional<Order> first = leader_ ? std::nullopt : candidate.receive<Order>();
        if (first && first->greeting == invitation_.greeting) leader_ = std::move(candidate);
    }
    if (leader_ || now >= deadline_) candidates_.clear();
    // Once the leader may be counting on this host, only its word or its death can decide.
    while (const auto order = leader_ ? leader_->receive<Order>() : std::nullopt) obey(*order, shared);
    if (leader_ && !leader_->is_open()) {
        leader_.reset();
        deadline_ = 0;
        shared.ledger.select({}, read_clock());
    }
    if (!leader_ && now >= deadline_ && shared.job.state == wire::JobLink::undecided)
        shared.job.state = wire::JobLink::alone;
    if (!leader_ || now < next_status_) return;
    next_status_ = now + 30 * millisecond;
    send_status(shared.job);
}

}  // namespace fulcrum::collect
