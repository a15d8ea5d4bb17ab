#include "analysis/mpi/clocks.h"

namespace fulcrum::analysis {

void Clocks::Flights::add(Flight flight) {
    // No clock drifts by a message's time in this long.
    constexpr double same_moment = 50 * microsecond;
    if (points.size() > kept && std::abs(points.back().sent - flight.sent) < same_moment) {
        if (flight.length < points.back().length) points.back() = flight;
        return;
    }
    points.push_back(flight);
    if (points.size() >= 2 * kept + 64) reduce();
}

void Clocks::Flights::reduce() {
    const auto is_above = [](Flight a, Flight middle, Flight b) {
        return (middle.length - a.length) * (b.sent - a.sent) >= (b.length - a.length) * (middle.sent - a.sent);
    };
    std::ranges::sort(points, {}, [](Flight flight) { return std::pair(flight.sent, flight.length); });
    kept = 0;
    for (const Flight flight : points) {
        while (kept >= 2 && is_above(points[kept - 2], points[kept - 1], flight)) --kept;
        points[kept++] = flight;
    }
    points.resize(kept);
}

void Clocks::add(const MpiCall& before, const MpiCall& after) {
    const uint32_t from = clock_of_[before.party->recording];
    const uint32_t to = clock_of_[after.party->recording];
    const auto sent = static_cast<double>(before.began);
    if (from != to) flights_[uint64_t{from} << 32 | to].add({sent, static_cast<double>(after.ended) - sent});
}

void Clocks::message(const MpiCall& send, const MpiCall& receive, uint64_t /*bytes*/) { add(send, receive); }

// Comparing each rank with one keeps the work linear.
void Clocks::collective(wire::MpiKind kind, std::span<const Arrival> arrivals) {
    if (kind != wire::MpiKind::synchronising) return;
    const MpiCall& first =
        std::ranges::min_element(arrivals, {}, [](const Arrival& one) { return one.call.party->rank; })->call;
    for (const Arrival& one : arrivals) {
        add(first, one.call);
        add(one.call, first);
    }
}

const Clocks::Flights& Clocks::flights(uint32_t from, uint32_t to) const {
    static const Flights none;
    const auto found = flights_.find(uint64_t{from} << 32 | to);
    return found != flights_.end() ? found->second : none;
}

double Clocks::shortfall(const Flights& flights, TimeMap sender, TimeMap receiver) {
    double most = -HUGE_VAL;
    for (const Flight flight : flights.points)
        most = std::max(most, sender.exact(flight.sent) - receiver.exact(flight.sent + flight.length));
    return most;
}

// The line with the most room between the two directions' hulls. That room is concave in the drift.
TimeMap Clocks::fit(uint32_t clock, uint32_t known, TimeMap known_map) const {
    constexpr double most_drift = 0.02;
    const auto lowest = [&](double drift) { return shortfall(flights(known, clock), known_map, {0, drift}); };
    const auto highest = [&](double drift) { return -shortfall(flights(clock, known), {0, drift}, known_map); };
    const auto room = [&](double drift) { return highest(drift) - lowest(drift); };
    double drift = 0;
    if (room(0) < 0) {
        double low = -most_drift;
        double width = 2 * most_drift;
        while (width > 1e-12) {
            if (room(low + width / 3) < room(low + width * 2 / 3)) low += width / 3;
            width *= 2.0 / 3;
        }
        drift = low;
    }
    if (std::isinf(room(drift)) || (lowest(drift) <= 0 && highest(drift) >= 0))
        return {std::clamp(0.0, lowest(drift), highest(drift)), drift};
    return {(lowest(drift) + highest(drift)) / 2, drift};
}

// Pairs that were not fitted to each other may still disagree a little.
void Clocks::settle_cycles(std::vector<TimeMap>& maps) const {
    constexpr int most_rounds = 64;
    std::vector<TimeMap> moved = maps;
    for (int round = 0; round < most_rounds; ++round) {
        bool is_settled = true;
        for (const auto& [pair, between] : flights_) {
            TimeMap& receiver = moved[static_cast<uint32_t>(pair)];
            if (const double early = shortfall(between, moved[pair >> 32], receiver); early > 1) {
                receiver.offset += early;
                is_settled = false;
            }
        }
        if (is_settled) return maps.swap(moved);
    }
}

void Clocks::align() {
    const size_t count = std::ranges::max(clock_of_) + 1;
    std::vector<std::set<uint32_t>> neighbours(count);
    for (auto entry = flights_.begin(); entry != flights_.end(); ++entry) {
        entry.value().reduce();
        const auto [from, to] = std::pair<uint32_t, uint32_t>(entry->first >> 32, entry->first);
        neighbours[from].insert(to);
        neighbours[to].insert(from);
    }
    std::vector<TimeMap> maps(count);
    std::vector<bool> is_fitted(count);
    for (uint32_t root = 0; root < count; ++root) {
        // Pairs that have heard from each other go first, since only they can tell a drift.
        std::array<std::deque<std::pair<uint32_t, uint32_t>>, 2> next = {{{{root, root}}, {}}};
        while (!next[0].empty() || !next[1].empty()) {
            auto& queue = next[next[0].empty() ? 1 : 0];
            const auto [clock, known] = queue.front();
            queue.pop_front();
            if (is_fitted[clock]) continue;
            is_fitted[clock] = true;
            maps[clock] = fit(clock, known, maps[known]);
            for (const uint32_t other : neighbours[clock])
                next[flights(clock, other).points.empty() || flights(other, clock).points.empty() ? 1 : 0].emplace_back(
                    other, clock);
        }
    }
    settle_cycles(maps);
    for (size_t i = 0; i < recordings_.size(); ++i) {
        const TimeMap correction = maps[clock_of_[i]];
        recordings_[i].time = {correction.exact(recordings_[i].time.offset), correction.drift};
    }
}

}  // namespace fulcrum::analysis
