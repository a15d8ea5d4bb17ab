#include <fmt/core.h>

#include <numeric>

#include "base/clock.h"
#include "compat/results/results.h"
#include "present/formats/text_writer.h"

namespace fulcrum::compat {
namespace {

using present::Json;

struct Metric {
    const char* name;
    const char* title;
    const char* unit;
    double scale;
    const PathTree& tree;

    bool is_count() const { return *unit == '\0'; }
};

struct ProfileRow {
    std::string label;
    size_t depth;
    PathTotals totals;
};

void add_rows(const PathTree& tree, size_t parent, const Words& labels, const std::string& lead, size_t depth,
              std::vector<ProfileRow>& rows) {
    for (const size_t child : tree.nodes[parent].children) {
        const std::string indent = depth == 0 ? "" : std::string(2 * (depth - 1), ' ') + "|_";
        rows.push_back(
            {lead + indent + present::printable(labels[tree.nodes[child].subject]), depth, tree.nodes[child].totals});
        add_rows(tree, child, labels, lead, depth + 1, rows);
    }
}

std::string table_of(const Metric& metric, const std::vector<ProfileRow>& rows) {
    std::vector<Words> cells = {
        {"LABEL", "COUNT", "DEPTH", "METRIC", "UNITS", "SUM", "MEAN", "MIN", "MAX", "VAR", "STDDEV", "% SELF"}};
    if (metric.is_count()) cells = {{"LABEL", "COUNT", "DEPTH", "METRIC", "SUM"}};
    for (const auto& [label, depth, totals] : rows) {
        if (metric.is_count()) {
            const std::string count = std::to_string(totals.count);
            cells.push_back({label, count, std::to_string(depth), metric.name, count});
            continue;
        }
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
        if (metric.is_count()) {
            Json entry;
            for (const char* key : {"laps", "value", "accum", "repr_data", "repr_display"}) entry[key] = totals.count;
            graph.push_back({{"prefix", label}, {"depth", depth}, {"entry", entry}});
            continue;
        }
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

std::vector<TextProfile> text_profiles(const analysis::Request& request, const present::Selection& selection,
                                       const ProfileStyle& style, uint32_t rank) {
    const CallPaths paths = call_paths(request, selection, style);
    std::vector<TextProfile> all;
    for (const Metric& metric :
         {Metric{"wall_clock", "REAL-CLOCK TIMER (I.E. WALL-CLOCK TIMER)", "sec", 1, paths.calls},
          {"trip_count", "COUNTS NUMBER OF INVOCATIONS", "", 1, paths.calls},
          {"sampling_percent", "SHARE OF CPU TIME (VIA SAMPLING)", "%", 100 / paths.running_time, paths.running},
          {"sampling_cpu_clock", "CPU TIME (VIA SAMPLING)", "sec", 1, paths.running},
          {"sampling_wall_clock", "WALL CLOCK TIME (VIA SAMPLING)", "sec", 1, paths.elapsed}}) {
        if (metric.is_count() && !style.counts_trips) continue;
        const auto number_of = [&](size_t node) { return paths.thread_numbers[metric.tree.nodes[node].subject]; };
        std::vector<size_t> threads = metric.tree.nodes[0].children;
        std::ranges::stable_sort(threads, {}, number_of);
        std::vector<ProfileRow> rows;
        for (const size_t node : threads)
            add_rows(metric.tree, node, paths.labels,
                     style.sums_threads ? ">>> " : fmt::format("|{}>>> ", number_of(node)), 0, rows);
        if (!rows.empty() || &metric.tree == &paths.calls)
            all.push_back({metric.name, table_of(metric, rows), json_of(metric, rows, rank)});
    }
    return all;
}

}  // namespace fulcrum::compat
