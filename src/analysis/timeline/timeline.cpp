#include "analysis/timeline/timeline.h"

#include "analysis/explain/exhibit.h"
#include "base/source_paths.h"

namespace fulcrum::analysis {
namespace {

// Together these keep a page under 25 MB. A million samples fit unmerged.
constexpr size_t most_sampled_cells = 1'200'000;
constexpr size_t most_traced_cells = 600'000;
constexpr size_t most_bars = 1'000'000;
constexpr size_t most_tallies = 200'000;
constexpr size_t most_stretches = 200'000;
constexpr size_t most_edges = 300'000;
constexpr size_t most_labels = 20'000;
constexpr size_t most_annotation_bytes = 4 << 20;

constexpr uint32_t rare_paths = 1;

}  // namespace

Timeline::Timeline()
    : slices(most_sampled_cells, rare_paths),
      tallies(tally_kinds, Slices(most_tallies)),
      bars(most_bars),
      path(most_stretches) {
    symbols.functions.push_back({"[rare paths]", "", 0, 0, rare_paths});
    symbols.places.push_back({rare_paths, 0, 0});
}

Events Timeline::begin_recording(const Recording& recording) {
    if (recording.catalog().trace && slices.cells().empty()) slices = Slices(most_traced_cells, rare_paths);
    code.begin_recording(recording.catalog());
    return {Event::samples, Event::call_entries,  Event::calls,       Event::region_entries,
            Event::regions, Event::device_calls,  Event::spans,       Event::edges,
            Event::notes,   Event::metric_points, Event::allocations, Event::heap_samples};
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

void Timeline::tally(uint32_t thread, TallyKind kind, Slices::Cell cell) {
    cell.track = thread;
    tallies[kind].add(cell);
}

void Timeline::sample(const Sample& sample) {
    const Nanos from = saturating_sub(sample.time, sample.spread);
    slices.add({sample.thread * cell_kinds + (sample.is_running() ? running : waiting), node_of(sample.stack), from,
                sample.time, sample.weight, 0});
    bound_paths();
    if (const auto instruction = sample.is_running() ? code.instruction_of(sample.origin.frame) : std::nullopt)
        tally(sample.thread, in_instruction, {0, *instruction, from, sample.time, sample.weight, 0});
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

uint32_t Timeline::label_of_site(uint32_t site) {
    if (site >= labels_of_sites_.size()) labels_of_sites_.resize(symbols.sites.size());
    uint32_t& label = labels_of_sites_[site];
    return label != 0 || site == 0 ? label : label = number_of({.site = symbols.sites[site]});
}

// By the innermost of the user's own lines.
uint32_t Timeline::label_of_stack(uint32_t stack) {
    uint32_t own = stack;
    while (own != 0 && !is_users_source(symbols.files[symbols.places[symbols.stacks[own].place].file].path))
        own = symbols.stacks[own].caller;
    return number_of({.site = {{symbols.code_at(symbols.stacks[own != 0 ? own : stack].place)}}});
}

void Timeline::add_span(const Span& span, uint32_t label) {
    bars.stack(span.thread * bar_kinds + (span.kind == Span::Kind::hold ? holds : waits),
               {span.began, span.ended, label, static_cast<uint32_t>(std::min<uint64_t>(span.bytes, UINT32_MAX))});
    tally(span.thread, in_span, {0, label, span.began, span.ended, span.ended - span.began, 1});
    if (span.bytes != 0) tally(span.thread, transferred, {0, label, span.ended, span.ended, span.bytes, 1});
}

void Timeline::span(const Span& span) {
    const Label::Use use = span.kind == Span::Kind::hold ? Label::hold
                           : span.kind == Span::Kind::io ? Label::io
                                                         : Label::wait;
    add_span(span, number_of({use, span.operation, std::string(span.object), std::string(span.call),
                              symbols.sites[span.site]}));
}

void Timeline::allocation(const Allocation& block) {
    if (block.kind != Allocation::Kind::taken) return;
    const uint32_t label = block.site != 0 ? label_of_site(block.site) : label_of_stack(block.stack);
    tally(block.thread, allocated, {0, label, block.time, block.time, block.bytes, block.blocks});
}

void Timeline::add_edge(const Edge& edge) {
    if (edge.waited >= shortest_woken_wait) edges.push_back(edge);
    if (edges.size() > most_edges) keep_longest_waits();
}

void Timeline::edge(const Edge& edge) {
    if (edge.kind == Edge::Kind::message) tally(edge.from, sent, {0, edge.to, edge.sent, edge.sent, edge.bytes, 1});
    Edge labelled = edge;
    labelled.site = label_of_site(edge.site);
    add_edge(labelled);
}

void Timeline::add_waits(const explain::Exhibit& exhibit) {
    const auto site_of = [&](uint32_t number) {
        const explain::Code& one = exhibit.codes[number];
        const CodePlace& place = one.line.function.empty() ? one.named : one.line;
        return place.function.starts_with("[") ? Site() : Site{{place}};
    };
    for (const explain::Exhibit::Wait& wait : exhibit.waits) {
        add_span({.thread = wait.thread, .began = wait.began, .ended = wait.ended},
                 number_of({Label::wait, {}, exhibit.objects[wait.object], wait.call, site_of(wait.code)}));
        if (!wait.waker) continue;
        add_edge({Edge::Kind::wake, *wait.waker, wait.thread, std::min(wait.woken, wait.ended), wait.ended,
                  wait.ended - wait.began, 0, number_of({.site = site_of(wait.wakers_code)})});
    }
}

void Timeline::add(const Explanation& explanation) {
    if (explanation.exhibit) add_waits(*explanation.exhibit);
    std::map<std::pair<uint32_t, std::optional<uint32_t>>, uint32_t> numbers;
    for (const PathSpan& span : explanation.spans) {
        const auto [entry, added] = numbers.try_emplace({span.row, span.thread}, stretches.size());
        if (added) stretches.push_back({span.row, span.thread});
        path.add(0, 0, {span.from, span.to, entry->second});
        tally(span.thread.value_or(symbols.threads.size()), on_path,
              {0, span.row, span.from, span.to, span.to - span.from, 0});
    }
}

void Timeline::keep_longest_waits() {
    std::ranges::nth_element(edges, edges.begin() + most_edges / 2, std::greater(), &Edge::waited);
    shortest_woken_wait = edges[most_edges / 2].waited + 1;
    edges.resize(most_edges / 2);
}

void Timeline::note(const Note& note) {
    if (note.value) return counters.add(symbols.threads[note.thread].pid, note.name, note.time, *note.value);
    bars.add(note.thread * bar_kinds + marks, 0,
             {note.time, note.time, number_of({Label::mark, {}, std::string(note.name)})});
}

void Timeline::finish() {
    slices.finish();
    for (Slices& kind : tallies) kind.finish();
    std::ranges::sort(edges, {}, &Edge::sent);
}

}  // namespace fulcrum::analysis
