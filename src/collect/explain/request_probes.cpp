#include "collect/explain/request_probes.h"

namespace fulcrum::collect {
namespace {

CausalOptions points_of(const ExplainOptions& options) {
    return {.progress_regions = options.latency_regions, .latency = options.latency};
}

}  // namespace

void RequestProbes::check(const ExplainOptions& options) {
    const CausalOptions points = points_of(options);
    static_cast<void>(Probes(points, Selection(points)));
}

RequestProbes::RequestProbes(Run& run) : run_(run), options_(points_of(*run.options.explain)) {
    if (options_.latency.empty() && options_.progress_regions.empty()) return;
    probes_.begin_run(run.server->session());
    // A region is timed, where a causal run would count it.
    wire::ProbeTable& table = run.server->session().causal.probes;
    for (wire::Zone& zone : std::span(table.zones).first(table.regions))
        zone.latency_point = std::exchange(zone.progress_point, 0);
}

bool RequestProbes::take(const RingEvent& event) {
    return take_as<wire::RegionMet>(event, [&](const wire::RegionMet& met, std::string_view name) {
        const std::string whole = run_.recorder.name_after_code(name, event.ring.module_of(met.code), met.code.address);
        answer_about_plan(*event.ring.memory, {0, probes_.zone_of_region(whole)});
    });
}

SharedRings RequestProbes::plan_for(const Module& module, bool is_program, const Process& first) {
    return run_.share_plan(probes_.plan_for(module, is_program, run_.recorder), first);
}

void RequestProbes::finish(const RunEnd& /*end*/) { probes_.finish(run_.recorder); }

}  // namespace fulcrum::collect
