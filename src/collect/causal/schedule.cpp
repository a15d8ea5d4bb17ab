#include "collect/causal/schedule.h"

#include <cmath>
#include <map>
#include <numeric>

namespace fulcrum::collect {
namespace {

// The Nth end is taken to be that of the Nth begin, which leaves the mean latency as it is.
struct Request {
    double came;   // Real.
    double began;  // Virtual, as is the end.
    double ended;
};

std::vector<Request> requests_in(std::span<const wire::Stamp> stamps) {
    constexpr uint64_t most = 1 << 16;
    std::vector<Request> found;
    size_t ended = 0;
    for (size_t i = 1; i < stamps.size(); ++i) {
        const wire::Stamp& first = stamps.front();
        const auto real = static_cast<double>(stamps[i].time - first.time);
        const double time = real - static_cast<double>(stamps[i].delay - first.delay);
        found.resize(std::clamp<uint64_t>(saturating_sub(stamps[i].begins, first.begins), found.size(), most),
                     {real, time, time});
        for (; ended < std::min<uint64_t>(saturating_sub(stamps[i].visits, first.begins), found.size()); ++ended)
            found[ended].ended = time;
    }
    found.resize(ended);
    return found;
}

// With that many served at once, in order of arrival.
double service_began(std::span<const Request> requests, size_t index, size_t servers) {
    return index >= servers ? std::max(requests[index].began, requests[index - servers].ended) : requests[index].began;
}

// With the right number, a request's own service is as long whether or not it had to wait. 0 if none is right, as when
// nothing queues.
size_t servers_of(std::span<const Request> requests) {
    constexpr size_t most_servers = 256;
    size_t best = 0;
    double least_misfit = std::log(1.6);
    for (size_t servers = 1; servers <= most_servers; ++servers) {
        std::array<double, 2> time = {};
        std::array<double, 2> count = {};
        for (size_t i = 0; i < requests.size(); ++i) {
            const double began = service_began(requests, i, servers);
            const size_t has_waited = began > requests[i].began ? 1 : 0;
            time[has_waited] += requests[i].ended - began;
            ++count[has_waited];
        }
        if (20 * count[1] <= count[0]) break;
        const double misfit = std::abs(std::log(time[1] / count[1] / (time[0] / count[0])));
        if (misfit < least_misfit) {
            best = servers;
            least_misfit = misfit;
        }
    }
    return best;
}

}  // namespace

void replay_on_schedule(std::span<const wire::Stamp> stamps, recording::PointMarks& measured) {
    const std::vector<Request> requests = requests_in(stamps);
    const size_t servers = servers_of(requests);
    if (servers == 0) return;
    std::vector<double> ends;
    std::vector<double> before;
    std::vector<double> after;
    for (size_t i = 0; i < requests.size(); ++i) {
        const double service = requests[i].ended - service_began(requests, i, servers);
        ends.push_back(std::max(requests[i].came, i >= servers ? ends[i - servers] : 0) + service);
        before.push_back(std::max(requests[i].ended - requests[i].began, 1.0));
        after.push_back(std::max(ends.back() - requests[i].came, 1.0));
    }
    measured.in_flight_on_schedule =
        static_cast<Nanos>(static_cast<double>(measured.in_flight) * std::reduce(after.begin(), after.end()) /
                           std::reduce(before.begin(), before.end()));

    // Each known latency shrinks as the replayed one of the same rank did.
    std::ranges::sort(before);
    std::ranges::sort(after);
    uint64_t known = 0;
    for (const recording::Bucket& bucket : measured.latencies) known += bucket.count;
    std::map<uint32_t, uint32_t> counts;
    uint64_t passed = 0;
    for (const recording::Bucket& bucket : measured.latencies) {
        const size_t rank = (passed + bucket.count / 2) * before.size() / known;
        passed += bucket.count;
        const Nanos middle = std::midpoint(wire::LatencyBuckets::start_of(bucket.index),
                                           wire::LatencyBuckets::start_of(bucket.index + 1));
        counts[wire::LatencyBuckets::of(
            static_cast<Nanos>(static_cast<double>(middle) * after[rank] / before[rank]))] += bucket.count;
    }
    for (const auto& [index, count] : counts) measured.latencies_on_schedule.push_back({index, count});
}

}  // namespace fulcrum::collect
