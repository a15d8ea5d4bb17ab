#include "analysis/explain/explainer.h"

#include "analysis/explain/completion.h"
#include "analysis/explain/critical_path.h"
#include "analysis/explain/exhibit.h"
#include "analysis/explain/links/links.h"
#include "analysis/explain/ranks.h"
#include "analysis/explain/what_ifs.h"
#include "base/failure.h"

namespace fulcrum::analysis::explain {

Events Explainer::begin_recording(const Recording& recording) {
    has_several_runs_ = has_several_runs_ || recording.placed().job != request_.recordings().front().job;
    // A rank's own summary lacks the others.
    is_loading_ = recording.catalog().start.mode == "explain" && !has_several_runs_ && !request_.filter.narrows() &&
                  !request_.is_one_of_job;
    if (!is_loading_) return {};
    loader_->begin_recording(recording);
    return {Event::samples, Event::steps};
}

void Explainer::end_recording(const Recording& recording) {
    if (is_loading_) loader_->end_recording(recording);
}

std::string Explainer::why_not(const Profile& profile) const {
    if (profile.mode != "explain")
        return fmt::format("this is a {} recording. Record with `fulcrum explain`", profile.mode);
    if (has_several_runs_) return "these are several runs, and each has a path of its own. Name one at a time";
    if (request_.filter.narrows())
        return "a path runs through the whole run and all of its threads. Leave the filters out";
    return graph_.strands.empty() ? "no thread was recorded" : "";
}

Explanation Explainer::explain(std::optional<Job>& job) {
    loader_.reset();
    complete_lives(graph_);
    add_spins(graph_);
    gather_steps(graph_);
    Links links = link_steps(graph_);
    if (const auto efficiency = job ? efficiency_of_ranks(graph_) : std::nullopt) job->efficiency = efficiency;
    const Mixes mixes(graph_);
    const Segments segments(graph_, mixes);

    Explanation found = {.length = graph_.ended - graph_.began,
                         .processors = graph_.processors,
                         .steps = graph_.steps.size(),
                         .has_progress_points = !graph_.request_names.empty()};
    std::vector<double> processor_time =
        add_critical_path(graph_, mixes, segments, request_.questions.keeps_path, found);
    add_requests(graph_, mixes, segments, found);
    const auto exhibit = request_.questions.is_for_page ? std::make_shared<Exhibit>(graph_, mixes) : nullptr;
    Model model = build_model(links, segments);
    std::vector<Step>().swap(graph_.steps);
    WhatIfs what_ifs(graph_.codes, mixes, model, std::move(processor_time), found.length);
    found.replayed = static_cast<Nanos>(what_ifs.baseline().lengths[0]);
    if (request_.questions.has_scenario()) {
        found.scenario = what_ifs.answer(request_.questions, found.jobs);
    } else {
        what_ifs.survey(segments.most_at_once(), found);
    }
    if (exhibit) exhibit->keep_if_small(std::move(model), graph_, mixes, what_ifs.baseline());
    found.exhibit = exhibit;
    return found;
}

void Explainer::finish(Profile& profile) {
    const std::string why = why_not(profile);
    if (why.empty()) {
        profile.explanation = explain(profile.job);
    } else if (request_.questions.has_scenario()) {
        throw Failure("--what-if and --processors have no answer here, because {}.", why);
    } else if (profile.mode == "explain" && !request_.is_one_of_job) {
        profile.warnings.push_back(fmt::format("The critical path is left out, because {}.", why));
    }
}

}  // namespace fulcrum::analysis::explain
