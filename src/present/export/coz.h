// A causal profile as the experiments from which Coz's plotter draws the same curves.
#pragma once

#include "analysis/results/profile.h"
#include "base/output.h"

namespace fulcrum::present {

struct CozExperiment {
    static constexpr unsigned visits = 1000;

    const analysis::Opportunity* found;
    std::string selected;
    std::string point;
    unsigned speedup;
    Nanos duration;
};

std::vector<CozExperiment> coz_experiments(const analysis::Profile& profile);

// One run, as tab-separated text or as JSON lines.
void write_coz(const analysis::Profile& profile, bool as_json, Output& output);

}  // namespace fulcrum::present
