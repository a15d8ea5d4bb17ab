// How much time has counted for each target: in all, in the current phase, and inside each zone.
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
        Nanos in_zones = 0;
        recording::TargetTime elsewhere = {};  // The part that other hosts record.

        bool mostly_waits() const { return waiting > running; }
    };

    explicit TargetTimes(const Scope& scope) : scope_(scope) {}

    void count(const wire::Counted& counted, std::span<const uint32_t> targets);
    // Those that have been counted for the first time. Other records may name them only after this.
    void write_new_targets(recording::Writer& writer);
    void write_totals(recording::Writer& writer);
    void count_elsewhere(uint32_t target, Nanos running, Nanos waiting, Nanos now);

    const std::map<uint32_t, Seen>& all() const { return seen_; }
    Nanos running() const { return running_; }
    // The most of that in one target, other than those that stand for lines.
    Nanos hottest() const { return hottest_; }

    Nanos time_in_zone(unsigned zone) const { return in_zones_[zone]; }
    // Whether probes or regions mark the ends of most of its time.
    bool is_inside_zones(uint32_t target) const;

    void begin_phase();
    // The candidates with the most time since then, and always `target`.
    std::vector<recording::Presence> presence(uint32_t target) const;

private:
    const Scope& scope_;
    std::map<uint32_t, Seen> seen_;
    std::vector<Seen*> seen_in_phase_;
    std::vector<uint32_t> unwritten_;
    Nanos running_ = 0;
    Nanos hottest_ = 0;
    std::array<Nanos, wire::ProbeTable::most_zones> in_zones_ = {};
};

}  // namespace fulcrum::collect
