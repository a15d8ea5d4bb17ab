#include "compat/results/call_paths.h"

#include <fmt/core.h>

#include <deque>
#include <numeric>
#include <set>

#include "analysis/stream/stream.h"
#include "base/clock.h"
#include "base/files.h"

namespace fulcrum::compat {
namespace {

using analysis::Event;

// Deeper calls count for their callers, since each level widens every row.
constexpr size_t deepest_row = 200;
constexpr uint32_t no_label = UINT32_MAX;

class Labels {
public:
    explicit Labels(std::vector<std::string>& texts) : texts_(texts) {}

    uint32_t number_of(const std::string& text) {
        const auto [entry, added] = numbers_.try_emplace(text, texts_.size());
        if (added) texts_.push_back(text);
        return entry->second;
    }

private:
    std::vector<std::string>& texts_;
    std::unordered_map<std::string, uint32_t> numbers_;
};

// The beginning or the end of a call or a region.
struct Bound {
    Nanos time;
    Nanos total;  // Only at its end.
    uint32_t label;
    bool begins;
    bool is_new;
};

using TaskKey = std::tuple<uint32_t, uint32_t, std::string>;
TaskKey key_of_task(const analysis::Symbols::Thread& thread) { return {thread.pid, thread.tid, thread.process}; }

// Regions come apart from the calls that they lie among, so they are read first. If there are too many to hold, they
// get a tree of their own.
class RegionBounds final : public analysis::Sink {
public:
    explicit RegionBounds(Labels& labels) : labels_(labels) {}

    analysis::Events begin_recording(const analysis::Recording& /*recording*/) override {
        return {Event::region_entries, Event::regions};
    }
    void enter(const analysis::Call& call) override { add(call, call.began, 0, true); }
    void leave(const analysis::Call& call) override { add(call, call.ended, call.total(), false); }

    bool are_too_many() const { return count_ > most_held; }
    std::deque<Bound> take(const analysis::Symbols::Thread& thread) { return std::move(by_task_[key_of_task(thread)]); }

    analysis::Symbols symbols;

private:
    static constexpr size_t most_held = 8'000'000;

    void add(const analysis::Call& call, Nanos time, Nanos total, bool begins) {
        if (++count_ > most_held) return by_task_.clear();
        by_task_[key_of_task(symbols.threads[call.thread])].push_back(
            {time, total, labels_.number_of(symbols.functions[call.function].name), begins, call.is_new});
    }

    Labels& labels_;
    std::map<TaskKey, std::deque<Bound>> by_task_;
    size_t count_ = 0;
};

class PathReader final : public analysis::Sink {
public:
    PathReader(const ProfileStyle& style, Labels& labels, RegionBounds& regions, CallPaths& paths)
        : style_(style), labels_(labels), regions_(regions), paths_(paths) {}

    analysis::Events begin_recording(const analysis::Recording& recording) override {
        delay_ = recording.catalog().start.delay;
        analysis::Events events = {Event::samples, Event::call_entries, Event::calls, Event::device_calls,
                                   Event::threads};
        if (regions_.are_too_many()) events.insert(events.end(), {Event::region_entries, Event::regions});
        return events;
    }

    void enter(const analysis::Call& call) override {
        Track& track = track_of(call.thread, call.is_region);
        pass_regions(track, call.began);
        begin(track, label_of(call.function), call.is_new, Open::call);
    }

    void leave(const analysis::Call& call) override {
        Track& track = track_of(call.thread, call.is_region);
        pass_regions(track, call.ended + 1);
        end(track, Open::call, call.total(), call.is_new);
    }

    void thread_change(const analysis::ThreadChange& change) override {
        using Kind = analysis::ThreadChange::Kind;
        const analysis::Symbols::Thread& thread = symbols.threads[change.thread];
        if (change.kind == Kind::joined || !thread.is_selected) return;
        Track& track = track_of(change.thread, false);
        if (change.kind == Kind::ended) return end_root(track, change.time);
        track.first_began = std::min(track.first_began, change.time);
        if (!style_.has_roots || change.time < delay_ || !track.open.empty()) return;
        // The kernel keeps only the start of a long name.
        const bool is_program = !thread.process.empty() && style_.program.starts_with(thread.process);
        const std::string& program = !is_program               ? thread.process
                                     : style_.launcher.empty() ? style_.program
                                                               : style_.launcher;
        begin(track, labels_.number_of(thread.pid == thread.tid ? program : "start_thread"), true, Open::root);
        track.root_began = change.time;
    }

    void sample(const analysis::Sample& sample) override {
        symbols.stacks.places_of(sample.stack, places_);
        places_.resize(std::min(places_.size(), deepest_row));
        add_sample(paths_.elapsed, sample);
        if (!sample.is_running()) return;
        add_sample(paths_.running, sample);
        paths_.running_time += to_seconds(sample.weight);
    }

    void finish() {
        for (auto& [key, track] : tracks_) end_root(track, std::nullopt);
        number_threads();
    }

    analysis::Symbols symbols;

private:
    struct Open {
        enum Kind : uint8_t { root, call, region };

        size_t node;
        Kind kind;
        bool has_row;
        Nanos in_rows_below = 0;
    };
    struct Track {
        uint32_t thread = 0;
        std::deque<Bound> regions = {};
        std::vector<Open> open = {};
        Nanos first_began = UINT64_MAX;
        Nanos root_began = 0;
    };

    Track& track_of(uint32_t thread, bool of_regions) {
        const auto [entry, added] = tracks_.try_emplace(2 * thread + (of_regions ? 1 : 0));
        if (added) entry->second = {thread, regions_.take(symbols.threads[thread])};
        return entry->second;
    }

    // rocprof-sys leaves out Python's modules and comprehensions, and what runs its threads.
    std::optional<std::string> text_of(const analysis::Symbols::Function& function) const {
        const std::string& path = symbols.files[function.file].path;
        const bool is_python = style_.is_of_python && function.module == "[python]";
        if (is_python && (function.name.ends_with('>') || path.starts_with('<') || path.ends_with("/threading.py")))
            return std::nullopt;
        if (path.empty()) return function.name;
        const std::string line = style_.has_lines ? fmt::format(":{}", function.line) : "";
        if (!style_.has_files) return function.name + line;
        const std::string place = (style_.has_whole_paths ? path : file_name(path)) + line;
        return is_python ? fmt::format("[{}][{}]", function.name, place) : fmt::format("{} [{}]", function.name, place);
    }

    uint32_t label_of(uint32_t function) {
        if (function >= labels_of_functions_.size()) labels_of_functions_.resize(symbols.functions.size());
        std::optional<uint32_t>& label = labels_of_functions_[function];
        if (label) return *label;
        const std::optional<std::string> text = text_of(symbols.functions[function]);
        return label.emplace(text ? labels_.number_of(*text) : no_label);
    }

    size_t root_of(PathTree& tree, uint32_t thread) const { return tree.child_of(0, style_.sums_threads ? 0 : thread); }

    void begin(Track& track, uint32_t label, bool is_new, Open::Kind kind) {
        PathTree& tree = paths_.calls;
        const size_t parent =
            track.open.empty() || style_.is_flat ? root_of(tree, track.thread) : track.open.back().node;
        // One that began before the trace did is only the setting for the rest.
        const bool has_row = label != no_label && (style_.is_flat || track.open.size() < deepest_row) &&
                             (is_new || tree.has_child(parent, label));
        track.open.push_back({has_row ? tree.child_of(parent, label) : parent, kind, has_row});
    }

    // A region may outlast the call that began it, so what ends need not be the innermost.
    void end(Track& track, Open::Kind kind, Nanos total, bool is_new) {
        const auto found = std::ranges::find(track.open.rbegin(), track.open.rend(), kind, &Open::kind);
        if (found == track.open.rend()) return;
        const Open open = *found;
        const auto next = track.open.erase(std::next(found).base());
        if (open.has_row)
            paths_.calls.nodes[open.node].totals.add(to_seconds(total),
                                                     to_seconds(saturating_sub(total, open.in_rows_below)), is_new);
        if (next != track.open.begin()) next[-1].in_rows_below += open.has_row ? total : open.in_rows_below;
    }

    void pass_regions(Track& track, Nanos until) {
        for (; !track.regions.empty() && track.regions.front().time < until; track.regions.pop_front()) {
            const Bound& bound = track.regions.front();
            bound.begins ? begin(track, bound.label, bound.is_new, Open::region)
                         : end(track, Open::region, bound.total, bound.is_new);
        }
    }

    // A thread whose end was not recorded lasted as long as its calls.
    void end_root(Track& track, std::optional<Nanos> time) {
        pass_regions(track, time ? *time + 1 : UINT64_MAX);
        if (track.open.empty()) return;
        end(track, Open::root, time ? saturating_sub(*time, track.root_began) : track.open[0].in_rows_below, true);
    }

    void add_sample(PathTree& tree, const analysis::Sample& sample) {
        const size_t root = root_of(tree, sample.thread);
        const double weight = to_seconds(sample.weight);
        std::vector<size_t> path;
        path.reserve(places_.size());
        for (const uint32_t place : places_) {
            if (const uint32_t label = label_of(symbols.places[place].function); label != no_label)
                path.push_back(tree.child_of(style_.is_flat || path.empty() ? root : path.back(), label));
        }
        for (const size_t node : std::set(path.begin(), path.end()))
            tree.nodes[node].totals.add(weight, node == path.back() ? weight : 0, true);
    }

    // A thread keeps its number when it becomes another program.
    void number_threads() {
        std::vector<uint32_t> order(symbols.threads.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](uint32_t index) {
            const analysis::Symbols::Thread& thread = symbols.threads[index];
            const auto track = tracks_.find(2 * index);
            return std::tuple(!thread.is_selected, track != tracks_.end() ? track->second.first_began : UINT64_MAX,
                              thread.pid != thread.tid, thread.tid);
        });
        std::map<std::pair<uint32_t, uint32_t>, uint32_t> numbers;
        paths_.thread_numbers.resize(order.size());
        for (const uint32_t index : order)
            paths_.thread_numbers[index] =
                numbers.try_emplace({symbols.threads[index].pid, symbols.threads[index].tid}, numbers.size())
                    .first->second;
    }

    const ProfileStyle& style_;
    Labels& labels_;
    RegionBounds& regions_;
    CallPaths& paths_;
    Nanos delay_ = 0;
    std::unordered_map<uint32_t, Track> tracks_;
    std::vector<std::optional<uint32_t>> labels_of_functions_;
    std::vector<uint32_t> places_;
};

}  // namespace

void PathTotals::add(double value, double own, bool is_new) {
    count += is_new ? 1 : 0;
    sum += value;
    self += own;
    squares += value * value;
    least = std::min(least, value);
    most = std::max(most, value);
}

size_t PathTree::child_of(size_t parent, uint32_t subject) {
    const auto [entry, added] = index_.try_emplace(parent << 32 | subject, nodes.size());
    if (added) {
        nodes[parent].children.push_back(nodes.size());
        nodes.push_back({subject});
    }
    return entry->second;
}

CallPaths call_paths(const analysis::Request& request, const present::Selection& selection, const ProfileStyle& style) {
    CallPaths paths;
    Labels labels(paths.labels);
    RegionBounds regions(labels);
    analysis::read_recordings(request, regions.symbols,
                              {&present::SelectingSink(selection, regions.symbols, regions).front()});
    PathReader reader(style, labels, regions, paths);
    analysis::read_recordings(request, reader.symbols,
                              {&present::SelectingSink(selection, reader.symbols, reader).front()});
    reader.finish();
    return paths;
}

}  // namespace fulcrum::compat
