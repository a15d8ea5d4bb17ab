#pragma once

#include "analysis/profile.h"
#include "analysis/time_totals.h"

namespace fulcrum::analysis {

class UsageTotals {
public:
    explicit UsageTotals(Profile& profile) : profile_(profile), usage_(profile.usage) {}

    void add(Source& source);
    void finish();

private:
    struct Counting {
        EventCounts& counts;
        TimeTotals totals;
    };

    void add_metrics(Source& source);
    static void add_regions(Source& source, recording::Id event, EventCounts& counts);

    Profile& profile_;
    Usage& usage_;
    std::map<size_t, uint64_t> memory_by_job_;
    uint64_t frequency_readings_ = 0;
    std::map<std::string, Counting> events_;
};

}  // namespace fulcrum::analysis
