// From phases to curves: each experiment is compared with its own baseline, and intervals come from the pairs' spread.
#pragma once

#include "analysis/catalog.h"
#include "analysis/profile.h"
#include "analysis/statistics.h"

namespace fulcrum::analysis {

class CausalCurves {
public:
    void add(const Catalog& catalog);

    // Best first.
    std::vector<Opportunity> opportunities() const;

    // The shortest mean time between visits of any point that was measured, at baseline.
    std::optional<double> fastest_pace() const;

private:
    // Virtual time for each visit, over all that was measured of a phase and without its first part.
    struct Pace {
        double whole;
        double settled;
        double seconds;
    };
    struct Pair {
        Pace baseline;
        Pace experiment;
    };
    struct Series {
        Opportunity opportunity;
        std::map<unsigned, std::vector<Pair>> by_speedup;
    };
    using PointKey = std::pair<bool, std::string>;

    static std::optional<Pace> pace_of(const std::vector<recording::Mark>& marks);
    Series& series_for(const Catalog& catalog, recording::Id point, recording::Id target);
    Prior baseline_spread(const PointKey& point) const;
    static CurvePoint summarise(unsigned speedup, const std::vector<Pair>& pairs, Prior prior);

    std::map<std::tuple<PointKey, bool, std::string, std::string, uint32_t>, Series> series_;
    std::map<PointKey, std::vector<Pace>> baselines_;
};

}  // namespace fulcrum::analysis
