// From phases to curves: each experiment is compared with its own baseline, and intervals come from the pairs' spread.
#pragma once

#include <map>

#include "estimate/gain.h"
#include "estimate/readings.h"
#include "estimate/statistics.h"

namespace fulcrum::estimate {

// Fills in what follows from a curve's points. If each has few experiments, one that is settled is its headline.
void judge(Curve& curve, bool is_sparse);

class Experiments {
public:
    // Baselines come in order of time, and each before its pairs.
    void add_baseline(const recording::Phase& baseline);
    void add_pair(const recording::Phase& baseline, const recording::Phase& experiment);

    std::vector<Measure> measures() const;
    std::vector<recording::Id> targets(Measure measure) const;

    // `waits`: the target is mostly a wait on the outside world.
    std::optional<Curve> curve(Measure measure, recording::Id target, bool waits) const;

    Pacing pacing(recording::Id point) const;
    // By the checks alone, or because they rule out the gain that some target seems to have.
    bool is_paced(recording::Id point) const;
    // Whether the point keeps its pace, however that target or any wait is paused.
    bool follows_clock(recording::Id point, recording::Id target) const;
    Cost cost(Measure measure) const;
    // The margin, in points, that one more pair would have on its own. 0 until there are two baselines.
    double noise_of_pair(Measure measure) const;

    // Nanoseconds for a visit or a request, with nothing sped up.
    double baseline(Measure measure) const;
    std::vector<Percentile> baseline_percentiles(recording::Id point) const;

private:
    // How much a target runs.
    struct Presence {
        double of_time = 0;    // A share.
        double per_visit = 0;  // Nanoseconds.

        void add(const Presence& other, double weight) {
            of_time += weight * other.of_time, per_visit += weight * other.per_visit;
        }
    };
    struct Pair {
        Reading baseline;
        Reading experiment;
        // In the baseline, and how often it was seen in each phase.
        Presence presence;
        uint32_t seen_in_baseline = 0;
        uint32_t seen_in_experiment = 0;
        double credit_error = 0;
        double displaced = 0;

        double weight() const;
    };
    struct Series {
        std::map<unsigned, std::vector<Pair>> by_speedup;
        Histogram baseline_latencies;
        std::map<unsigned, Histogram> latencies;
        std::map<unsigned, Histogram> latencies_on_schedule;
        size_t timed_by_probes = 0;
    };
    // Of the pairs that paused the arrivals of requests, and of those that spared them.
    struct BothSeries {
        Series paused;
        Series spared;
    };
    struct Baselines {
        std::vector<Reading> readings;
        Histogram latencies;
        // The run as it would have been with no experiments, and each target's presence summed over that.
        double length = 0;
        std::map<recording::Id, Presence> presences;
        uint64_t last_visits = 0;
        mutable std::pair<size_t, Prior> spread;  // For that many readings.
    };

    Prior spread_of(Measure measure) const;
    double share_of_run(Measure measure, recording::Id target, const std::vector<const Pair*>& pairs) const;
    CurvePoint summarise(Measure measure, unsigned speedup, const std::vector<const Pair*>& pairs,
                         bool on_schedule) const;
    bool is_paced_for(recording::Id point, recording::Id target) const;
    Response response_to(recording::Id point, wire::Check check) const;

    std::map<Measure, Baselines> baselines_;
    std::map<Measure, std::map<recording::Id, BothSeries>> series_;
    std::map<std::pair<Measure, wire::Check>, std::vector<Pair>> checks_;
    bool has_outside_waits_ = false;
};

}  // namespace fulcrum::estimate
