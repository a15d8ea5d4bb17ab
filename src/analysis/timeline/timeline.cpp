#include "analysis/timeline/timeline.h"

namespace fulcrum::analysis {
namespace {

// Together these keep a page under 25 MB. A million samples fit unmerged.
constexpr size_t most_sampled_cells = 1'200'000;
constexpr size_t most_traced_cells = 600'000;
constexpr size_t most_bars = 1'000'000;
constexpr size_t most_wakes = 100'000;
constexpr size_t most_labels = 20'000;
constexpr size_t most_annotation_bytes = 4 << 20;

constexpr uint32_t rare_paths = 1;

}  // namespace

Timeline::Timeline(bool is_trace)
    : slices(is_trace ? most_traced_cells : most_sampled_cells, rare_paths), bars(most_bars) {
    symbols.functions.push_back({"[rare paths]", "", 0, 0, rare_paths});
    symbols.places.push_back({rare_paths, 0, 0});
}

uint32_t Timeline::node_of(uint32_t stack) {
    nodes_of_stacks_.resize(symbols.stacks.size());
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
    std::vector<uint32_t> in_use;
    for (const Lane& lane : lanes_) in_use.insert(in_use.end(), lane.nodes.begin(), lane.nodes.end());
    const std::vector<uint32_t> numbers = slices.cut_rare_paths(in_use);
    for (Lane& lane : lanes_) {
        for (uint32_t& node : lane.nodes) node = numbers[node];
    }
    nodes_of_stacks_.clear();
}

void Timeline::sample(const Sample& sample) {
    slices.add({sample.thread * cell_kinds + (sample.is_running ? running : waiting), node_of(sample.stack),
                saturating_sub(sample.time, sample.spread), sample.time, sample.weight, 0});
    bound_paths();
}

Timeline::Lane& Timeline::spend(const Call& call, Nanos time, Nanos spent) {
    if (call.lane() >= lanes_.size()) lanes_.resize(call.lane() + 1);
    Lane& lane = lanes_[call.lane()];
    const uint64_t count = std::exchange(lane.has_uncounted_call, false) ? 1 : 0;
    if (!lane.nodes.empty() && spent + count != 0)
        slices.add({call.thread * cell_kinds + (call.is_region ? in_regions : in_calls), lane.nodes.back(), lane.time,
                    time, spent, count});
    lane.time = time;
    return lane;
}

// A function that calls itself stays in one node.
void Timeline::enter(const Call& call, Nanos spent) {
    Lane& lane = spend(call, call.began, spent);
    const uint32_t caller = lane.nodes.empty() ? 0 : lane.nodes.back();
    const uint32_t place = symbols.functions[call.function].place;
    lane.nodes.push_back(slices.paths()[caller].function == place ? caller : slices.child_of(caller, place));
    lane.has_uncounted_call = call.is_new;
    bound_paths();
}

void Timeline::leave(const Call& call, Nanos spent) {
    spend(call, call.ended, spent).nodes.pop_back();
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

void Timeline::stretch(const Stretch& stretch) {
    const uint32_t label = number_of({stretch.subject, std::string(stretch.object), std::string(stretch.call),
                                      stretch.site != nullptr ? *stretch.site : CodePlace()});
    bars.stack(stretch.thread * bar_kinds + (stretch.kind == Stretch::Kind::hold ? holds : waits),
               {stretch.began, stretch.ended, label});
    if (stretch.waker)
        add_arrow(
            {stretch.waker->thread, stretch.thread, stretch.waker->time, stretch.ended, stretch.ended - stretch.began});
}

void Timeline::add_arrow(const Wake& wake) {
    if (wake.waited >= shortest_woken_wait) wakes.push_back(wake);
    if (wakes.size() > most_wakes) keep_longest_waits();
}

void Timeline::keep_longest_waits() {
    std::ranges::nth_element(wakes, wakes.begin() + most_wakes / 2, std::greater(), &Wake::waited);
    shortest_woken_wait = wakes[most_wakes / 2].waited + 1;
    wakes.resize(most_wakes / 2);
}

void Timeline::note(const Note& note) {
    if (note.value) return counters.add(symbols.threads[note.thread].pid, note.name, note.time, *note.value);
    bars.add(note.thread * bar_kinds + marks, 0,
             {note.time, note.time, number_of({std::nullopt, std::string(note.name)})});
}

void Timeline::finish() {
    slices.finish();
    std::ranges::sort(wakes, {}, &Wake::from);
}

}  // namespace fulcrum::analysis
