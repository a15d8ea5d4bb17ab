// The sink for explained runs: builds the graph, and answers from it.
#pragma once

#include "analysis/explain/loader.h"
#include "analysis/request.h"
#include "analysis/totals/analysis.h"

namespace fulcrum::analysis::explain {

class Explainer final : public Analysis {
public:
    Explainer(const Request& request, const Symbols& symbols)
        : request_(request), graph_(symbols), loader_(std::in_place, graph_, symbols) {}

    Events begin_recording(const Recording& recording) override;
    void end_recording(const Recording& recording) override;
    void forget_stacks() override { graph_.codes.forget_stacks(); }
    void sample(const Sample& sample) override { loader_->sample(sample); }
    void site_stack(const recording::SiteStack& site, uint32_t stack) override { loader_->site_stack(site, stack); }
    void steps(const recording::StepBlock& block) override { loader_->steps(block); }
    void finish(Profile& profile) override;

private:
    std::string why_not(const Profile& profile) const;
    // Steps tell more of a job's efficiency than samples do.
    Explanation explain(std::optional<Job>& job);

    const Request& request_;
    Graph graph_;
    std::optional<Loader> loader_;
    bool is_loading_ = false;
    bool has_several_runs_ = false;
};

}  // namespace fulcrum::analysis::explain
