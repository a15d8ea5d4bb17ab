#include "present/json_rows.h"

#include "base/clock.h"

namespace fulcrum::present {
namespace {

using analysis::Breakdown;

constexpr auto by_cost = [](const auto& row) {
    return std::tuple(row.times.self, row.times.total, row.times.wait, row.times.calls);
};

Json line_rows(const Breakdown& breakdown) {
    Json rows = Json::array();
    for (const size_t index : analysis::ranked(breakdown.lines, by_cost)) {
        const analysis::Line& line = breakdown.lines[index];
        rows.push_back(with_times({{"file", line.file},
                                   {"line", line.line},
                                   {"function", breakdown.functions[line.function].name},
                                   {"source", line.source},
                                   {"own_seconds", to_seconds(line.own)}},
                                  line.times, Measure::samples));
    }
    return rows;
}

}  // namespace

Json with_times(Json row, const analysis::Times& times, Measure measure) {
    if (measure == Measure::calls) row["calls"] = times.calls;
    row["self_seconds"] = to_seconds(times.self);
    row["total_seconds"] = to_seconds(times.total);
    if (measure == Measure::samples) row["wait_seconds"] = to_seconds(times.wait);
    return row;
}

Json functions_of(const Breakdown& breakdown, Measure measure, const Extend& extend) {
    Json rows = Json::array();
    const auto by_cost_or_gap = [](const analysis::Function& function) {
        return std::pair(by_cost(function), function.throttled);
    };
    for (const size_t index : analysis::ranked(breakdown.functions, by_cost_or_gap)) {
        const analysis::Function& function = breakdown.functions[index];
        Json row = with_times(
            {{"name", function.name}, {"module", function.module}, {"file", function.file}, {"line", function.line}},
            function.times, measure);
        Json& callers = row["callers"] = Json::array();
        for (const auto& [caller, times] : function.callers) {
            callers.push_back(with_times({{"name", breakdown.functions[caller].name}}, times, measure));
            callers.back().erase("self_seconds");
        }
        if (extend) extend(row, index);
        rows.push_back(std::move(row));
    }
    return rows;
}

Json threads_of(const Breakdown& breakdown, Measure measure, const Extend& extend) {
    Json rows = Json::array();
    // A trace knows of a thread even if it made no call.
    const auto key = [&](const analysis::Thread& thread) {
        return std::pair(by_cost(thread), measure == Measure::calls && thread.is_selected);
    };
    for (const size_t index : analysis::ranked(breakdown.threads, key)) {
        const analysis::Thread& thread = breakdown.threads[index];
        rows.push_back(
            with_times({{"pid", thread.pid}, {"tid", thread.tid}, {"name", thread.name}, {"process", thread.process}},
                       thread.times, measure));
        if (thread.rank) rows.back()["rank"] = *thread.rank;
        if (extend) extend(rows.back(), index);
    }
    return rows;
}

// A flat list, because many JSON readers refuse nesting as deep as a stack.
Json call_tree_of(const Breakdown& breakdown, Measure measure) {
    constexpr Nanos smallest_share = 10'000;
    // Nothing in a trace is there by chance, so a small tree is shown whole.
    const bool whole = measure == Measure::calls && breakdown.call_tree.size() <= smallest_share;
    const analysis::Times& all = breakdown.call_tree[0].times;
    Json rows = Json::array();
    std::vector<std::pair<size_t, Json>> pending = {{0, nullptr}};
    while (!pending.empty()) {
        const auto [node, row_index] = std::move(pending.back());
        pending.pop_back();
        for (const auto& [function, child] : breakdown.call_tree[node].children) {
            const analysis::Times& times = breakdown.call_tree[child].times;
            if (!whole && times.total <= all.total / smallest_share && times.wait <= all.wait / smallest_share)
                continue;
            pending.emplace_back(child, rows.size());
            rows.push_back(
                with_times({{"name", breakdown.functions[function].name}, {"parent", row_index}}, times, measure));
        }
    }
    return rows;
}

Json samples_of(const Breakdown& breakdown) {
    return {{"samples", breakdown.samples},
            {"functions", functions_of(breakdown, Measure::samples)},
            {"lines", line_rows(breakdown)},
            {"threads", threads_of(breakdown, Measure::samples)},
            {"call_tree", call_tree_of(breakdown, Measure::samples)}};
}

}  // namespace fulcrum::present
