#include "present/export/selection.h"

namespace fulcrum::present {

bool SelectingSink::passes(wire::Category category, uint32_t thread, Nanos time) const {
    return selection_.has(category) &&
           (!selection_.within || selection_.within->has(symbols_.threads[thread].pid, time));
}

bool SelectingSink::passes(const analysis::Call& call) const {
    return passes(call.category, call.thread, call.work != nullptr ? call.work->launched : call.began);
}

void SelectingSink::enter(const analysis::Call& call) {
    if (passes(call)) next_.enter(call);
}

void SelectingSink::leave(const analysis::Call& call) {
    has_passed_last_call_ = passes(call);
    if (has_passed_last_call_) next_.leave(call);
}

void SelectingSink::sample(const analysis::Sample& sample) {
    if (!selection_.has_samples) return;
    if (!selection_.within) return next_.sample(sample);
    // A long wait is one sample, of which the regions may hold several parts.
    const Nanos spread = std::max({sample.spread, sample.weight, Nanos{1}});
    const RegionTimes::Stretch whole = {saturating_sub(sample.time, spread), sample.time};
    for (const RegionTimes::Stretch& stretch : selection_.within->meeting(symbols_.threads[sample.thread].pid, whole)) {
        analysis::Sample part = sample;
        part.time = std::min(whole.to, stretch.to);
        part.spread = part.time - std::max(whole.from, stretch.from);
        part.weight = static_cast<Nanos>(__uint128_t{sample.weight} * part.spread / spread);
        if (part.weight != 0) next_.sample(part);
    }
}

void SelectingSink::span(const analysis::Span& span) {
    const bool is_of_file = span.kind == analysis::Span::Kind::io;
    if (passes(is_of_file ? wire::Category::host : wire::Category::pthread, span.thread, span.began)) next_.span(span);
}

void SelectingSink::edge(const analysis::Edge& edge) {
    using Kind = analysis::Edge::Kind;
    const auto category = edge.kind == Kind::message ? wire::Category::mpi : wire::Category::pthread;
    // A launch comes straight after its work.
    if (edge.kind == Kind::launch ? has_passed_last_call_
                                  : passes(category, edge.from, edge.sent) && passes(category, edge.to, edge.arrived))
        next_.edge(edge);
}

void SelectingSink::note(const analysis::Note& note) {
    if (passes(wire::Category::user, note.thread, note.time)) next_.note(note);
}

void SelectingSink::metric_point(const analysis::MetricPoint& point) {
    if (selection_.has_metrics && (!selection_.within || selection_.within->any_has(point.time)))
        next_.metric_point(point);
}

}  // namespace fulcrum::present
