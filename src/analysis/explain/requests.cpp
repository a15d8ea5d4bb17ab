// The paths of the slowest requests, beside those of typical ones.
#include "analysis/explain/critical_path.h"
#include "base/ranking.h"
#include "recording/request_pairs.h"

namespace fulcrum::analysis::explain {
namespace {

struct Span {
    Nanos began;
    Nanos length;
    uint32_t last;
};

std::vector<Span> pair_up(const Graph& graph, std::vector<uint32_t>& steps) {
    std::ranges::stable_sort(steps, {}, [&](uint32_t step) { return graph.steps[step].began; });
    recording::RequestPairs pairs(graph.starts_midway);
    std::vector<Span> spans;
    for (const uint32_t index : steps) {
        const Step& step = graph.steps[index];
        if (step.kind == StepKind::request_began) {
            pairs.begin(graph.strand_of(index), step.object, step.began);
        } else if (const std::optional<Nanos> began = pairs.end(graph.strand_of(index), step.object)) {
            spans.push_back({*began, step.ended - *began, index});
        }
    }
    return spans;
}

// For one of them, on average.
std::vector<PathRow> mean_path(const Graph& graph, const Mixes& mixes, const Segments& segments,
                               std::span<const Span> spans, Nanos& length) {
    // Requests that wait in one queue each cover much of the run.
    constexpr size_t most_pieces = 5'000'000;
    PathSums sums(graph, mixes);
    size_t pieces = 0;
    size_t walked = 0;
    for (; walked < spans.size() && pieces < most_pieces; ++walked) {
        walk_path(graph, segments, spans[walked].last, spans[walked].began, [&](const PathPiece& piece) {
            sums.add(piece);
            ++pieces;
        });
        length += spans[walked].length;
    }
    length /= walked;
    std::vector<PathRow> rows = sums.rows(&Code::named);
    for (PathRow& row : rows) row.time /= walked;
    return rows;
}

}  // namespace

void add_requests(const Graph& graph, const Mixes& mixes, const Segments& segments, Explanation& found) {
    std::vector<std::vector<uint32_t>> by_name(graph.request_names.size());
    for (uint32_t index = 0; index < graph.steps.size(); ++index) {
        const Step& step = graph.steps[index];
        if ((step.kind == StepKind::request_began || step.kind == StepKind::request_ended) && step.amount != none)
            by_name[step.amount].push_back(index);
    }
    for (size_t name = 0; name < by_name.size(); ++name) {
        std::vector<Span> spans = pair_up(graph, by_name[name]);
        if (spans.empty()) continue;
        std::ranges::stable_sort(spans, {}, &Span::length);
        // The slowest hundredth, and the middle fifth.
        constexpr size_t most_walked = 1000;
        const size_t slow = std::clamp<size_t>(spans.size() / 100, 1, most_walked);
        const size_t typical = std::clamp<size_t>(spans.size() / 5, 1, most_walked);
        RequestPaths paths = {graph.request_names[name],
                              spans.size(),
                              slow,
                              0,
                              0,
                              spans.back().began,
                              spans.back().began + spans.back().length};
        std::map<std::tuple<PathKind, CodePlace, std::string>, RequestPaths::Row> rows;
        for (const PathRow& row : mean_path(graph, mixes, segments, std::span(spans).last(slow), paths.slow))
            rows[{row.kind, row.place, row.cause}] = {row};
        for (const PathRow& row :
             mean_path(graph, mixes, segments, std::span(spans).subspan((spans.size() - typical) / 2, typical),
                       paths.typical))
            rows.try_emplace({row.kind, row.place, row.cause}, RequestPaths::Row{{row.kind, row.place, row.cause}})
                .first->second.typical = row.time;
        for (auto& [key, row] : rows) paths.rows.push_back(std::move(row));
        put_largest_first(
            paths.rows, [](const RequestPaths::Row& row) { return static_cast<int64_t>(row.slow.time - row.typical); });
        found.requests.push_back(std::move(paths));
    }
}

}  // namespace fulcrum::analysis::explain
