// Adds up the experiments of recordings of one build, and ranks what they tried.
#pragma once

#include "analysis/reader/catalog.h"
#include "analysis/results/profile.h"
#include "analysis/totals/analysis.h"
#include "estimate/experiments.h"

namespace fulcrum::analysis {

// Until the interval leaves out either zero or a gain that is worth having.
Nanos time_to_settle(const estimate::CurvePoint& point, Nanos recorded);

class Ranking final : public Analysis {
public:
    // Throws Failure for a recording of another build.
    Events begin_recording(const Recording& recording) override;
    // Wants the profile's functions and lines.
    void finish(Profile& profile) override;

private:
    // Ids here are places in the lists, counted from 1.
    recording::Id point_id(const recording::ProgressPoint& point);
    recording::Id target_id(const Catalog& catalog, const recording::Target& target, const std::string& path);
    void check_build(const Catalog& catalog, const std::string& subject, const recording::Module& module,
                     const std::string& path);
    void suggest(Profile& profile) const;

    struct Build {
        std::string id;
        std::string recording;
        std::string module;
    };

    estimate::Experiments experiments_;
    std::vector<std::pair<ProgressPoint, recording::PointKind>> points_;
    std::vector<Opportunity> targets_;
    std::map<std::tuple<recording::TargetKind, bool, bool, std::string, std::string, uint32_t>, recording::Id>
        target_ids_;
    std::map<std::string, Build> builds_;
    std::map<std::string, recording::SteadyCalls> steady_calls_;
};

}  // namespace fulcrum::analysis
