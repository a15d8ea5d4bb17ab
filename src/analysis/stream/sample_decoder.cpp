#include "analysis/stream/sample_decoder.h"

#include "base/source_paths.h"

namespace fulcrum::analysis {

void SampleDecoder::take(const recording::StackNode& node) {
    const recording::Id caller = is_defined(node.caller) ? node.caller : 0;
    nodes_.push_back({caller, node.frame, openers_.after(nodes_[caller].team, nodes_.size(), node.frame)});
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
        const Node& caller = nodes_[node.caller];
        node.stack = decoding_.index.extend(caller.starts_thread && is_code ? 0 : caller.stack, node.frame);
        // Whatever they are called, the C library has two frames below a thread's own function.
        const bool is_near_root = node.caller == 0 || (caller.starts_thread && caller.caller == 0);
        node.starts_thread = is_near_root && is_code && is_c_library(file_name(catalog.modules[frame.module].path));
        node.origin = {frame.module,
                       node.caller != 0 ? nodes_[node.caller].origin.root : frame.label,
                       is_code && frame.module == 0 && catalog.places[node.frame].places.empty(),
                       node.caller != 0,
                       catalog.polling_frames.contains(node.frame),
                       is_code ? node.frame : nodes_[node.caller].origin.frame,
                       frame.label,
                       node.team.is_worker};
    }
    return nodes_[id];
}

uint32_t SampleDecoder::joined_stack(recording::Id id, recording::Id thread, Nanos time) {
    const TeamState team = nodes_[id].team;
    const auto* before = team.is_worker && team.stage == TeamState::region
                             ? openers_.frames_before(thread, nodes_[team.region_node].frame, time)
                             : nullptr;
    if (before == nullptr) return resolve(id).stack;
    std::vector<recording::Id> frames;
    for (; id >= team.region_node; id = nodes_[id].caller) frames.push_back(nodes_[id].frame);
    frames.insert(frames.end(), before->rbegin(), before->rend());
    uint32_t stack = 0;
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) stack = decoding_.index.extend(stack, *frame);
    return stack;
}

void SampleDecoder::take(const recording::Sample& sample) {
    if (!is_defined(sample.stack) || !decoding_.audience.wants(Event::samples)) return;
    const SampleOrigin origin = resolve(sample.stack).origin;
    decoding_.emit(Event::samples, &Sink::sample,
                   Sample{decoding_.index.thread(sample.thread), joined_stack(sample.stack, sample.thread, sample.time),
                          sample.activity, sample.time, sample.weight, sample.spread, origin, &sample.clues});
    if (sample.clues.entry == recording::KernelEntry::page_fault && sample.clues.address != 0 &&
        decoding_.audience.wants(Event::heap_samples))
        heap_.take_fault(sample);
}

void SampleDecoder::take(const recording::BlockTaken& block) {
    if (is_defined(block.stack) && decoding_.audience.wants(Event::heap_samples))
        heap_.take(block, joined_stack(block.stack, block.thread, block.time));
}

void SampleDecoder::take(const recording::BlockReleased& block) {
    if (decoding_.audience.wants(Event::heap_samples)) heap_.take(block);
}

void SampleDecoder::take(const recording::KernelSample& sample) {
    const std::string& name = decoding_.catalog().kernel_functions[sample.place].name;
    if (!name.empty() && decoding_.filter().has(sample.time) && decoding_.recording.has_thread(sample.thread))
        decoding_.emit(Event::kernel_samples, &Sink::kernel_sample, std::string_view(name));
}

void SampleDecoder::take(const recording::Counted& burst) {
    if (decoding_.filter().has(burst.time) && decoding_.recording.has_thread(burst.thread))
        decoding_.emit(Event::counters, &Sink::counted, decoding_.index.thread(burst.thread), burst);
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
