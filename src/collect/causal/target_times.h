// How much time has counted for each target: in all, in the current phase, and inside each bracket.
#pragma once

#include "collect/causal/scope.h"
#include "wire/causal/probes.h"
#include "wire/events.h"

namespace fulcrum::collect {

class TargetTimes {
public:
    struct Seen {
        Scope::Target target;
        bool is_candidate = false;
        Nanos running = 0;
        Nanos waiting = 0;
        Nanos last_seen = 0;
        Nanos written = 0;
        recording::Presence in_phase = {};
        std::map<unsigned, Nanos> in_brackets = {};
        recording::TargetTime elsewhere = {};  // The part that other hosts record.

        bool mostly_waits() const { return waiting > running; }
    };

    explicit TargetTimes(const Scope& scope) : scope_(scope) {}

    void count(const wire::Counted& counted, std::span<const uint32_t> targets, recording::Writer& writer);
    void write_totals(recording::Writer& writer);
    void count_elsewhere(uint32_t target, Nanos running, Nanos waiting, Nanos now, recording::Writer& writer);

    const std::map<uint32_t, Seen>& all() const { return seen_; }
    Nanos running() const { return running_; }

    struct BracketTime {
        Nanos all = 0;
        Nanos with_targets = 0;  // Early ticks have none, since the scope is not known yet.
    };
    BracketTime time_in_bracket(unsigned bracket) const { return in_brackets_[bracket]; }

    void begin_phase();
    // The candidates with the most time since then, and always `target`.
    std::vector<recording::Presence> presence(uint32_t target) const;

private:
    const Scope& scope_;
    std::map<uint32_t, Seen> seen_;
    std::vector<Seen*> seen_in_phase_;
    Nanos running_ = 0;
    std::array<BracketTime, wire::ProbeTable::most_brackets> in_brackets_ = {};
};

}  // namespace fulcrum::collect
