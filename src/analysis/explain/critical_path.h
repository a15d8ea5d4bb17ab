// The chain of work and waits that led to a step, as it was recorded.
#pragma once

#include <functional>

#include "analysis/explain/segments.h"
#include "analysis/results/explanation.h"

namespace fulcrum::analysis::explain {

struct PathPiece {
    uint32_t strand = 0;
    Nanos from = 0;
    Nanos to = 0;
    PathKind kind = PathKind::running;
    uint32_t mix = 0;
    std::string_view cause = {};
};

// What a step waited for, where that was no thread of the run.
std::string_view outside_cause(const Graph& graph, const Step& step);

// Goes back from the end of `last` to the moment `until`. The pieces leave no gap.
void walk_path(const Graph& graph, const Segments& segments, uint32_t last, Nanos until,
               const std::function<void(const PathPiece&)>& visit);

// Adds up pieces by function or by line.
class PathSums {
public:
    PathSums(const Graph& graph, const Mixes& mixes) : graph_(graph), mixes_(mixes) {}

    void add(const PathPiece& piece) { by_mix_[{piece.kind, piece.mix, piece.cause}] += piece.to - piece.from; }
    // Largest first. `place` is Code::named or Code::line.
    std::vector<PathRow> rows(CodePlace Code::*place) const;

private:
    const Graph& graph_;
    const Mixes& mixes_;
    std::map<std::tuple<PathKind, uint32_t, std::string_view>, Nanos> by_mix_;
};

// Of the whole run: the path, its lines and jobs, and when processors stood idle. Returns the CPU time by mix.
std::vector<double> add_critical_path(const Graph& graph, const Mixes& mixes, const Segments& segments,
                                      bool keeps_spans, Explanation& found);

void add_requests(const Graph& graph, const Mixes& mixes, const Segments& segments, Explanation& found);

}  // namespace fulcrum::analysis::explain
