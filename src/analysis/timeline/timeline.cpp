#include "analysis/timeline/timeline.h"

namespace fulcrum::analysis {
namespace {

// Together these keep a page under 25 MB. A million samples fit unmerged.
constexpr size_t most_sampled_cells = 1'200'000;
constexpr size_t most_traced_cells = 600'000;
constexpr size_t most_bars = 1'000'000;
constexpr size_t most_edges = 100'000;
constexpr size_t most_labels = 20'000;
constexpr size_t most_annotation_bytes = 4 << 20;

constexpr uint32_t rare_paths = 1;

}  // namespace

Timeline::Timeline() : slices(most_sampled_cells, rare_paths), bars(most_bars) {
    symbols.functions.push_back({"[rare paths]", "", 0, 0, rare_paths});
    symbols.places.push_back({rare_paths, 0, 0});
}

Events Timeline::begin_recording(const Recording& recording) {
    if (recording.catalog().trace && slices.cells().empty()) slices = Slices(most_traced_cells, rare_paths);
    return {Event::samples,      Event::call_entries, Event::calls, Event::region_entries, Event::regions,
            Event::device_calls, Event::spans,        Event::edges, Event::notes,          Event::metric_points};
}

uint32_t Timeline::node_of(uint32_t stack) {
    if (stack >= nodes_of_stacks_.size()) nodes_of_stacks_.resize(symbols.stacks.size());
    for (; stack != 0 && nodes_of_stacks_[stack] == 0; stack = symbols.stacks[stack].caller)
        unknown_stacks_.push_back(stack);
    uint32_t node = nodes_of_stacks_[stack];
    for (; !unknown_stacks_.empty(); unknown_stacks_.pop_back())
        node = nodes_of_stacks_[unknown_stacks_.back()] =
            slices.child_of(node, symbols.stacks[unknown_stacks_.back()].place);
    return node;
}

void Timeline::bound_paths() {
    if (!slices.has_too_many_paths()) return;
    slices.cut_rare_paths();
    nodes_of_stacks_.clear();
}

void Timeline::sample(const Sample& sample) {
    slices.add({sample.thread * cell_kinds + (sample.is_running() ? running : waiting), node_of(sample.stack),
                saturating_sub(sample.time, sample.spread), sample.time, sample.weight, 0});
    bound_paths();
}

// The time since the track's last event was that of `stack`.
Timeline::Track& Timeline::spend(const Call& call, uint32_t stack, Nanos time, FineTime clock) {
    if (call.track() >= tracks_.size()) tracks_.resize(call.track() + 1);
    Track& track = tracks_[call.track()];
    const uint64_t count = std::exchange(track.has_uncounted_call, false) ? 1 : 0;
    const Nanos spent = clock / fine_per_nanosecond - track.clock / fine_per_nanosecond;
    if (stack != 0 && spent + count != 0) {
        slices.add({call.thread * cell_kinds + (call.is_region ? in_regions : in_calls), node_of(stack), track.time,
                    time, spent, count});
        bound_paths();
    }
    track.time = time;
    track.clock = clock;
    return track;
}

void Timeline::enter(const Call& call) {
    spend(call, call.callers_stack, call.began, call.clock_began).has_uncounted_call = call.is_new;
}

void Timeline::leave(const Call& call) {
    spend(call, call.stack, call.ended, call.clock_ended);
    bars.add(call.thread * bar_kinds + (call.is_region ? regions : calls), call.depth,
             {call.began, call.ended, call.function, call.annotations.empty() ? 0 : keep(call.annotations)});
}

uint32_t Timeline::keep(std::span<const Annotation> more) {
    constexpr size_t usual_value = 16;
    for (const Annotation& one : more) {
        const auto* text = std::get_if<std::string>(&one.value);
        annotation_bytes_ += one.name.size() + (text != nullptr ? text->size() : 0) + usual_value;
    }
    lost_annotations = annotation_bytes_ > most_annotation_bytes;
    if (lost_annotations) return 0;
    annotations.emplace_back(more.begin(), more.end());
    return static_cast<uint32_t>(annotations.size() - 1);
}

uint32_t Timeline::number_of(Label label) {
    if (labels.size() >= most_labels && !label_numbers_.contains(label)) label.object = "[other]";
    const auto [entry, added] = label_numbers_.try_emplace(label, labels.size());
    if (added) labels.push_back(std::move(label));
    return entry->second;
}

void Timeline::span(const Span& span) {
    const uint32_t label = number_of(
        {span.operation, std::string(span.object), std::string(span.call), symbols.sites[span.site].innermost()});
    bars.stack(span.thread * bar_kinds + (span.kind == Span::Kind::hold ? holds : waits),
               {span.began, span.ended, label});
}

void Timeline::edge(const Edge& edge) {
    if (edge.waited >= shortest_woken_wait) edges.push_back(edge);
    if (edges.size() > most_edges) keep_longest_waits();
}

void Timeline::keep_longest_waits() {
    std::ranges::nth_element(edges, edges.begin() + most_edges / 2, std::greater(), &Edge::waited);
    shortest_woken_wait = edges[most_edges / 2].waited + 1;
    edges.resize(most_edges / 2);
}

void Timeline::note(const Note& note) {
    if (note.value) return counters.add(symbols.threads[note.thread].pid, note.name, note.time, *note.value);
    bars.add(note.thread * bar_kinds + marks, 0,
             {note.time, note.time, number_of({std::nullopt, std::string(note.name)})});
}

void Timeline::finish() {
    slices.finish();
    std::ranges::sort(edges, {}, &Edge::sent);
}

}  // namespace fulcrum::analysis
