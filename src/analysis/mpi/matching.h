// Reads all ranks' MPI calls side by side, so that only what is in flight is held in memory.
#pragma once

#include <deque>

#include "analysis/mpi/mpi_listener.h"
#include "analysis/reader/catalog.h"
#include "analysis/reader/placed.h"

namespace fulcrum::analysis {

class Matching {
public:
    explicit Matching(const std::vector<Placed>& recordings) : recordings_(recordings), parties_(recordings.size()) {}

    void add(size_t recording, const Catalog& catalog);
    // `is_aligned`: the times can be trusted to tell that something will never be matched.
    void run(MpiListener& listener, bool is_aligned = true);

private:
    const std::vector<Placed>& recordings_;
    std::vector<std::unordered_map<recording::Id, Party>> parties_;
    std::map<std::pair<size_t, std::string>, uint32_t> worlds_;
    std::map<std::pair<uint32_t, uint32_t>, Party> ranks_;  // By world and rank, any one of its threads.
};

}  // namespace fulcrum::analysis
