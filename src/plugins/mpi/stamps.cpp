#include "plugins/mpi/stamps.h"

#include <unistd.h>

#include <deque>
#include <map>

namespace fulcrum::plugins::mpi {
namespace {

struct Sent {
    wire::Moment moment;
    MPI_Request request;
};

constexpr int numbers_in_stamp = 2;

bool is_linked = false;
MPI_Comm shadow;
auto& in_flight = *new std::deque<Sent>;
auto& probed = *new std::map<std::pair<uint32_t, uint32_t>, wire::Moment>;

bool has_completed(MPI_Request& request) {
    int done = 0;
    PMPI(Test)(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
}

// The stamp was sent first, so it is there or nearly. But a sender that went round the wrappers must not hang the rank.
std::optional<wire::Moment> wait_for_stamp(uint32_t rank, uint32_t channel) {
    static std::atomic<int64_t> patience = second;
    wire::Moment moment;
    MPI_Request request = MPI_REQUEST_NULL;
    PMPI(Irecv)
    (&moment, numbers_in_stamp, MPI_INT64_T, static_cast<int>(rank), static_cast<int>(channel), shadow, &request);
    for (const int64_t began = host->moment().real; !has_completed(request);) {
        if (host->moment().real - began < patience) continue;
        if (patience.exchange(10 * microsecond) == second)
            host->warn("received a message that no delay came with, so predictions across hosts may be low.");
        PMPI(Cancel)(&request);
        PMPI(Wait)(&request, MPI_STATUS_IGNORE);
        return std::nullopt;
    }
    return moment;
}

}  // namespace

void link_hosts() {
    constexpr int most_naps = 60'000;
    ++host->job->ranks_ready;
    for (int naps = 0; host->job->state == wire::JobLink::undecided && naps < most_naps; ++naps) usleep(1000);
    is_linked = host->job->state == wire::JobLink::linked && PMPI(Comm_dup)(MPI_COMM_WORLD, &shadow) == MPI_SUCCESS;
}

void unlink_hosts() {
    for (Sent& sent : in_flight) PMPI(Request_free)(&sent.request);
    is_linked = false;
}

bool hosts_are_linked() { return is_linked; }

void send_stamp(uint32_t rank, uint32_t channel, wire::Moment moment) {
    const TablesLock lock;
    while (!in_flight.empty() && has_completed(in_flight.front().request)) in_flight.pop_front();
    Sent& sent = in_flight.emplace_back(Sent{moment, MPI_REQUEST_NULL});
    PMPI(Isend)
    (&sent.moment, numbers_in_stamp, MPI_INT64_T, static_cast<int>(rank), static_cast<int>(channel), shadow,
     &sent.request);
}

std::optional<wire::Moment> receive_stamp(uint32_t rank, uint32_t channel, bool keeps) {
    std::optional<wire::Moment> moment;
    if (const TablesLock lock; const auto kept = probed.extract({rank, channel})) moment = kept.mapped();
    if (!moment) moment = wait_for_stamp(rank, channel);
    if (const TablesLock lock; moment && keeps) probed[{rank, channel}] = *moment;
    return moment;
}

// Of the same shape as the collective, so that it makes no rank wait that did not.
wire::Moment share_stamps(MPI_Comm communicator, wire::MpiKind kind, int root, wire::Moment own) {
    wire::Moment latest = own;
    if (kind == wire::MpiKind::from_root) {
        PMPI(Bcast)(&latest, numbers_in_stamp, MPI_INT64_T, root, communicator);
    } else if (kind == wire::MpiKind::to_root) {
        PMPI(Reduce)(&own, &latest, numbers_in_stamp, MPI_INT64_T, MPI_MAX, root, communicator);
    } else {
        PMPI(Allreduce)(&own, &latest, numbers_in_stamp, MPI_INT64_T, MPI_MAX, communicator);
    }
    return latest;
}

}  // namespace fulcrum::plugins::mpi
