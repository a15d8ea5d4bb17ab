#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <unordered_map>

#include "analysis/stream/stream.h"
#include "base/clock.h"
#include "compat/results/results.h"
#include "present/formats/text_writer.h"

namespace fulcrum::compat {
namespace {

using present::Json;

// Deeper calls count for their callers, since each level widens every row.
constexpr size_t deepest_row = 200;

struct Totals {
    uint64_t count = 0;
    double sum = 0;
    double self = 0;
    double squares = 0;
    double least = HUGE_VAL;
    double most = 0;

    void add(double value, double own, bool is_new) {
        count += is_new ? 1 : 0;
        sum += value;
        self += own;
        squares += value * value;
        least = std::min(least, value);
        most = std::max(most, value);
    }
    double mean() const { return sum / static_cast<double>(std::max<uint64_t>(count, 1)); }
    double variance() const {
        return count > 1 ? std::max(0.0, squares - sum * mean()) / static_cast<double>(count - 1) : 0;
    }
};

// The children of node 0 are the threads.
class PathTree {
public:
    struct Node {
        uint32_t subject = 0;  // A thread or a function.
        Totals totals = {};
        std::vector<size_t> children = {};
    };

    size_t child_of(size_t parent, uint32_t subject) {
        const auto [entry, added] = index_.try_emplace(parent << 32 | subject, nodes.size());
        if (added) {
            nodes[parent].children.push_back(nodes.size());
            nodes.push_back({subject});
        }
        return entry->second;
    }

    bool has_child(size_t parent, uint32_t subject) const { return index_.contains(parent << 32 | subject); }

    std::vector<Node> nodes = {{}};

private:
    std::unordered_map<uint64_t, size_t> index_;
};

class PathStatistics final : public analysis::Sink {
public:
    explicit PathStatistics(ProfileStyle style) : style_(style) {}

    analysis::Events begin_recording(const analysis::Recording& /*recording*/) override {
        using analysis::Event;
        return {Event::samples,        Event::call_entries, Event::calls,
                Event::region_entries, Event::regions,      Event::device_calls};
    }

    void enter(const analysis::Call& call) override {
        std::vector<Open>& open = tracks_[call.track()];
        const size_t parent = open.empty() || style_.is_flat ? root_of(calls, call.thread) : open.back().node;
        // One that began before the trace did is only the setting for the rest.
        const bool has_row =
            (style_.is_flat || open.size() < deepest_row) && (call.is_new || calls.has_child(parent, call.function));
        open.push_back({has_row ? calls.child_of(parent, call.function) : parent, has_row});
    }

    void leave(const analysis::Call& call) override {
        std::vector<Open>& open = tracks_[call.track()];
        if (open.back().has_row)
            calls.nodes[open.back().node].totals.add(to_seconds(call.total()), to_seconds(call.self()), call.is_new);
        open.pop_back();
    }

    void sample(const analysis::Sample& sample) override {
        symbols.stacks.places_of(sample.stack, places_);
        places_.resize(std::min(places_.size(), deepest_row));
        add_sample(elapsed, sample);
        if (!sample.is_running()) return;
        add_sample(running, sample);
        running_time += to_seconds(sample.weight);
    }

    analysis::Symbols symbols;
    PathTree calls;
    PathTree elapsed;
    PathTree running;
    double running_time = 0;

private:
    struct Open {
        size_t node;
        bool has_row;
    };

    size_t root_of(PathTree& tree, uint32_t thread) const { return tree.child_of(0, style_.sums_threads ? 0 : thread); }

    void add_sample(PathTree& tree, const analysis::Sample& sample) {
        const size_t root = root_of(tree, sample.thread);
        const double weight = to_seconds(sample.weight);
        std::vector<size_t> path;
        path.reserve(places_.size());
        for (const uint32_t place : places_)
            path.push_back(
                tree.child_of(style_.is_flat || path.empty() ? root : path.back(), symbols.places[place].function));
        for (const size_t node : std::set(path.begin(), path.end()))
            tree.nodes[node].totals.add(weight, node == path.back() ? weight : 0, true);
    }

    ProfileStyle style_;
    std::unordered_map<uint32_t, std::vector<Open>> tracks_;
    std::vector<uint32_t> places_;
};

struct Metric {
    const char* name;
    const char* title;
    const char* unit;
    double scale;
    const PathTree& tree;
};

struct ProfileRow {
    std::string label;
    size_t depth;
    Totals totals;
};

void add_rows(const PathTree& tree, size_t parent, const analysis::Symbols& symbols, const std::string& lead,
              size_t depth, std::vector<ProfileRow>& rows) {
    for (const size_t child : tree.nodes[parent].children) {
        const std::string indent = depth == 0 ? "" : std::string(2 * (depth - 1), ' ') + "|_";
        rows.push_back({lead + indent + present::printable(symbols.functions[tree.nodes[child].subject].name), depth,
                        tree.nodes[child].totals});
        add_rows(tree, child, symbols, lead, depth + 1, rows);
    }
}

std::string table_of(const Metric& metric, const std::vector<ProfileRow>& rows) {
    std::vector<Words> cells = {
        {"LABEL", "COUNT", "DEPTH", "METRIC", "UNITS", "SUM", "MEAN", "MIN", "MAX", "VAR", "STDDEV", "% SELF"}};
    for (const auto& [label, depth, totals] : rows) {
        Words& row = cells.emplace_back(
            Words{label, std::to_string(totals.count), std::to_string(depth), metric.name, metric.unit});
        for (const double value : {totals.sum, totals.mean(), totals.least, totals.most,
                                   totals.variance() * metric.scale, std::sqrt(totals.variance())})
            row.push_back(fmt::format("{:.6f}", value * metric.scale));
        row.push_back(fmt::format("{:.1f}", totals.sum > 0 ? 100 * totals.self / totals.sum : 0));
    }
    std::vector<size_t> widths(cells[0].size());
    for (const Words& row : cells) {
        for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    }
    const size_t width = std::accumulate(widths.begin(), widths.end(), 3 * widths.size() - 1);
    const std::string rule = fmt::format("|{:-^{}}|\n", "", width);
    std::string text = rule + fmt::format("|{:^{}}|\n", metric.title, width) + rule;
    for (const Words& row : cells) {
        for (size_t i = 0; i < row.size(); ++i)
            text += i == 0 || i == 3 || i == 4 ? fmt::format("| {:<{}} ", row[i], widths[i])
                                               : fmt::format("| {:>{}} ", row[i], widths[i]);
        text += &row == cells.data() ? "|\n" + rule : "|\n";
    }
    return text + rule;
}

Json json_of(const Metric& metric, const std::vector<ProfileRow>& rows, uint32_t rank) {
    Json graph = Json::array();
    for (const auto& [label, depth, totals] : rows) {
        const double sum = totals.sum * metric.scale;
        graph.push_back({{"prefix", label},
                         {"depth", depth},
                         {"entry",
                          {{"laps", totals.count},
                           {"value", from_seconds(totals.sum)},
                           {"accum", from_seconds(totals.sum)},
                           {"repr_data", sum},
                           {"repr_display", sum}}},
                         {"stats",
                          {{"count", totals.count},
                           {"sum", sum},
                           {"min", totals.least * metric.scale},
                           {"max", totals.most * metric.scale},
                           {"mean", totals.mean() * metric.scale},
                           {"stddev", std::sqrt(totals.variance()) * metric.scale}}}});
    }
    const Json ranks = Json::array({{{"rank", rank}, {"graph_size", rows.size()}, {"graph", graph}}});
    return {{"timemory",
             {{metric.name,
               {{"type", metric.name},
                {"description", metric.title},
                {"unit_repr", metric.unit},
                {"num_ranks", 1},
                {"ranks", ranks}}}}}};
}

}  // namespace

std::vector<TextProfile> text_profiles(const analysis::Request& request, ProfileStyle style, uint32_t rank) {
    PathStatistics totals(style);
    analysis::read_recordings(request, totals.symbols, {&totals});
    std::vector<TextProfile> all;
    for (const Metric& metric :
         {Metric{"wall_clock", "REAL-CLOCK TIMER (I.E. WALL-CLOCK TIMER)", "sec", 1, totals.calls},
          {"sampling_wall_clock", "WALL CLOCK TIME (VIA SAMPLING)", "sec", 1, totals.elapsed},
          {"sampling_cpu_clock", "CPU TIME (VIA SAMPLING)", "sec", 1, totals.running},
          {"sampling_percent", "SHARE OF CPU TIME (VIA SAMPLING)", "%", 100 / totals.running_time, totals.running}}) {
        std::vector<size_t> threads = metric.tree.nodes[0].children;
        std::ranges::sort(threads, {}, [&](size_t node) { return metric.tree.nodes[node].subject; });
        std::vector<ProfileRow> rows;
        for (const size_t node : threads)
            add_rows(metric.tree, node, totals.symbols,
                     style.sums_threads ? ">>> " : fmt::format("|{}>>> ", metric.tree.nodes[node].subject), 0, rows);
        if (!rows.empty() || &metric.tree == &totals.calls)
            all.push_back({metric.name, table_of(metric, rows), json_of(metric, rows, rank)});
    }
    return all;
}

}  // namespace fulcrum::compat
