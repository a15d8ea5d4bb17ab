// Finds an offset and a drift for each host's clock, such that no message arrives before it was sent.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/mpi/matching.h"
#include "base/pair_hash.h"

namespace fulcrum::analysis {

class Clocks final : public MpiListener {
public:
    explicit Clocks(std::vector<Placed>& recordings) : recordings_(recordings), clock_of_(recordings.size()) {}

    // Clocks are numbered from 0, and the first of a job keeps its time.
    void set_clock(size_t recording, uint32_t clock) { clock_of_[recording] = clock; }

    bool wants_messages(const Party& one, const Party& other) const override {
        return clock_of_[one.recording] != clock_of_[other.recording];
    }
    // They only help where messages are few.
    bool wants_collective(uint32_t number) const override { return number < 256 || number % 16 == 0; }
    void message(const MpiCall& send, const MpiCall& receive, uint64_t bytes) override;
    void collective(wire::MpiKind kind, std::span<const Arrival> arrivals) override;

    // Corrects the recordings' maps.
    void align();

private:
    struct Flight {
        double sent;
        double length;  // As the two clocks have it.
    };

    // The flights from one clock to another that could be the shortest under some drift: their lower convex hull.
    struct Flights {
        std::vector<Flight> points;
        size_t kept = 0;

        void add(Flight flight);
        void reduce();
    };

    void add(const MpiCall& before, const MpiCall& after);
    const Flights& flights(uint32_t from, uint32_t to) const;
    // How much too early the earliest would arrive. Negative if all are in time.
    static double shortfall(const Flights& flights, TimeMap sender, TimeMap receiver);
    TimeMap fit(uint32_t clock, uint32_t known, TimeMap known_map) const;
    void settle_cycles(std::vector<TimeMap>& maps) const;

    std::vector<Placed>& recordings_;
    std::vector<uint32_t> clock_of_;
    tsl::robin_map<uint64_t, Flights, PairHash> flights_;
};

}  // namespace fulcrum::analysis
