#include "analysis/stream/sample_decoder.h"

namespace fulcrum::analysis {

void SampleDecoder::take(const recording::StackNode& node) {
    nodes_.push_back({is_defined(node.caller) ? node.caller : 0, node.frame});
}

void SampleDecoder::renew_stacks() {
    for (Node& node : nodes_) node.stack = 0;
}

const SampleDecoder::Node& SampleDecoder::resolve(recording::Id id) {
    const Catalog& catalog = decoding_.catalog();
    for (recording::Id at = id; at != 0 && nodes_[at].stack == 0; at = nodes_[at].caller) unresolved_.push_back(at);
    for (; !unresolved_.empty(); unresolved_.pop_back()) {
        Node& node = nodes_[unresolved_.back()];
        const recording::Frame& frame = catalog.frames[node.frame];
        const bool is_code = frame.label == recording::Label::none;
        node.stack = decoding_.index.extend(nodes_[node.caller].stack, node.frame);
        node.origin = {frame.module, node.caller != 0 ? nodes_[node.caller].origin.root : frame.label,
                       is_code && frame.module == 0 && catalog.places[node.frame].places.empty(), node.caller != 0,
                       catalog.polling_frames.contains(node.frame)};
    }
    return nodes_[id];
}

void SampleDecoder::take(const recording::Sample& sample) {
    if (!is_defined(sample.stack) || !decoding_.audience.wants(Event::samples)) return;
    const Node& node = resolve(sample.stack);
    decoding_.emit(Event::samples, &Sink::sample,
                   Sample{decoding_.index.thread(sample.thread), node.stack, sample.activity, sample.time,
                          sample.weight, sample.spread, node.origin});
}

void SampleDecoder::take(const recording::EventSample& sample) {
    if (!is_defined(sample.stack) || !decoding_.audience.wants(Event::event_samples)) return;
    const Node& node = resolve(sample.stack);
    decoding_.emit(Event::event_samples, &Sink::event_sample,
                   Sample{decoding_.index.thread(sample.thread), node.stack, recording::Activity::running, sample.time,
                          sample.count, 0, node.origin},
                   sample.event);
}

void SampleDecoder::take(const recording::SiteStack& site) {
    if (is_defined(site.stack) && decoding_.audience.wants(Event::steps))
        decoding_.emit(Event::steps, &Sink::site_stack, site, resolve(site.stack).stack);
}

}  // namespace fulcrum::analysis
