// What the recordings say of a job's ranks.
#pragma once

#include <array>
#include <set>

#include "analysis/results/trace.h"

namespace fulcrum::analysis {

enum class WaitKind : uint8_t { late_sender, late_receiver, collective };

struct Traffic {
    uint64_t messages = 0;
    uint64_t bytes = 0;

    void add(uint64_t size) { ++messages, bytes += size; }
};

struct RankUse {
    std::string host;
    uint32_t pid = 0;
    // In a trace, elapsed time between its first and last MPI calls. Otherwise its threads' time.
    Nanos in_mpi = 0;
    Nanos working = 0;
    // Only in a trace.
    Traffic sent;
    Traffic received;
    std::array<Nanos, 3> lost = {};  // By WaitKind.
    Nanos made_others_wait = 0;

    Nanos lost_to(WaitKind kind) const { return lost[static_cast<size_t>(kind)]; }
};

struct MpiUse {
    Tally calls;
    uint64_t empty_polls = 0;  // Among the calls. Their time counts for the poll that succeeds.
    uint64_t bytes = 0;
};

struct MpiPlace {
    std::string call;
    Site site;
    CodePlace before;  // The traced function that took most of the time leading up to it, if any did.
};

// Time that ranks lost in one place because a rank was late for another. Places are indexes in Mpi::places.
struct Lateness {
    size_t waited_in = 0;
    size_t late_for = 0;
    WaitKind kind = WaitKind::late_sender;
    Tally waits;
    std::map<uint32_t, Nanos> by_late_rank;
};

struct Mpi {
    std::map<std::string, MpiUse> calls;
    std::vector<MpiPlace> places;
    std::vector<Lateness> lateness;  // The most first.
    // By the ranks that it went from and to: messages, puts and gets.
    std::map<std::pair<uint32_t, uint32_t>, Traffic> matrix;
    uint64_t matched = 0;
    Nanos earliest_arrival = 0;  // How long before its sending any message still seems to arrive.
};

// The measures of the POP centre of excellence, each from 0 to 1.
struct Efficiency {
    // One rank's time between MPI_Init and MPI_Finalize.
    struct Rank {
        Nanos working = 0;
        Nanos in_mpi = 0;
        std::optional<Nanos> for_others = {};  // That part of it which a perfect network would leave.
    };
    // None for fewer than two ranks.
    static std::optional<Efficiency> of(const std::vector<Rank>& ranks);

    double load_balance = 1;
    double communication = 1;
    std::optional<double> serialisation = {};

    double parallel() const { return load_balance * communication; }
    std::optional<double> transfer() const {
        return serialisation ? std::optional(communication / *serialisation) : std::nullopt;
    }
};

// By the name of a function of MPI's, in any language or library.
bool starts_mpi(std::string_view function);
bool ends_mpi(std::string_view function);

struct Job {
    uint32_t size = 0;
    std::map<uint32_t, RankUse> ranks;
    std::set<uint32_t> missing;
    std::optional<Mpi> mpi;
    std::optional<Efficiency> efficiency;

    // The share of the busiest rank's work that the mean falls short by.
    double imbalance() const;
};

// "1, 4-7"
std::string format_ranks(const std::set<uint32_t>& ranks);

}  // namespace fulcrum::analysis
