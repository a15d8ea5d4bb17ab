// Chooses the next experiment: the hottest code first, then wherever the ranking is most in doubt.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "wire/ledger.h"

namespace fulcrum::collect {

class Planner {
public:
    // `guided`: the user named the code, so every candidate deserves an answer.
    Planner(std::vector<unsigned> speedups, bool guided) : speedups_(std::move(speedups)), guided_(guided) {}

    void saw(uint32_t target, Nanos time, Nanos weight);

    // Only code that has run since `since` is chosen.
    std::optional<wire::Experiment> choose(Nanos since) const;

    void tried(wire::Experiment experiment);
    // `gain` is in percent.
    void measured(wire::Experiment experiment, double gain);

    size_t candidates_worth_trying() const;

private:
    struct Candidate {
        Nanos time = 0;
        Nanos last_seen = 0;
        unsigned tries = 0;
        // Gains scaled to a speed-up of 50%.
        std::vector<double> gains;
    };

    bool worth_trying(const Candidate& candidate) const;
    double interest(const Candidate& candidate) const;
    unsigned next_speedup(const Candidate& candidate) const;

    std::vector<unsigned> speedups_;
    bool guided_;
    std::map<uint32_t, Candidate> candidates_;
    Nanos total_time_ = 0;
};

}  // namespace fulcrum::collect
