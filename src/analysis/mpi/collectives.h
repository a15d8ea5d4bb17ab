// Gathers the ranks' parts of each collective, and finds who waited for whom.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/mpi/mpi_listener.h"

namespace fulcrum::analysis {

class Collectives {
public:
    explicit Collectives(MpiListener& listener) : listener_(listener) {}

    void join(const recording::MpiChannel& channel, uint32_t number, const Arrival& arrival);
    // Those that still lack ranks long before `now` are judged by the ones that they have.
    void expire(Nanos now);

private:
    struct Gathering {
        wire::MpiKind kind;
        uint32_t root;
        std::vector<Arrival> arrivals = {};
    };

    struct Identity {
        size_t operator()(uint64_t key) const { return key >> 16; }
    };

    void judge(const Gathering& gathering);

    MpiListener& listener_;
    tsl::robin_map<uint64_t, Gathering, Identity> open_;
    Nanos expired_at_ = 0;
    std::vector<std::vector<Arrival>> spare_;
};

}  // namespace fulcrum::analysis
