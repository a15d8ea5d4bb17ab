// As much of what happened as a page can hold.
#pragma once

#include <unordered_map>

#include "analysis/stream/sink.h"
#include "analysis/timeline/bars.h"
#include "analysis/timeline/counters.h"
#include "analysis/timeline/slices.h"

namespace fulcrum::analysis {

class Timeline : public Sink {
public:
    // A track's number is its thread's times the number of kinds, plus its kind. web/src/data/recording.ts has these
    // too.
    enum CellKind : uint8_t { running, waiting, in_calls, in_regions, cell_kinds };
    enum BarKind : uint8_t { calls, regions, waits, holds, marks, bar_kinds };

    // What a bar of the last three kinds is about.
    struct Label {
        std::optional<wire::OperationKind> operation;  // None for a mark.
        std::string object;
        std::string call;
        CodePlace site;

        auto key() const { return std::tie(operation, object, call, site); }
        bool operator<(const Label& other) const { return key() < other.key(); }
    };
    Timeline();

    Events begin_recording(const Recording& recording) override;
    void sample(const Sample& sample) override;
    void forget_stacks() override { nodes_of_stacks_.clear(); }
    void enter(const Call& call) override;
    void leave(const Call& call) override;
    void span(const Span& span) override;
    void edge(const Edge& edge) override;
    void note(const Note& note) override;
    // They are the counters of process 0.
    void metric_point(const MetricPoint& point) override { counters.add(0, point.name, point.time, point.value); }
    void finish();

    Symbols symbols;
    Slices slices;
    Bars bars;
    Counters counters;
    std::vector<Label> labels;
    std::vector<std::vector<Annotation>> annotations = {{}};
    std::vector<Edge> edges;
    Nanos shortest_woken_wait = 0;  // Shorter waits lost their edges.
    bool lost_annotations = false;

private:
    struct Track {
        Nanos time = 0;
        FineTime clock = 0;
        bool has_uncounted_call = false;
    };

    uint32_t node_of(uint32_t stack);
    Track& spend(const Call& call, uint32_t stack, Nanos time, FineTime clock);
    void bound_paths();
    uint32_t number_of(Label label);
    uint32_t keep(std::span<const Annotation> more);
    void keep_longest_waits();

    std::vector<Track> tracks_;
    std::vector<uint32_t> nodes_of_stacks_;
    std::vector<uint32_t> unknown_stacks_;
    std::map<Label, uint32_t> label_numbers_;
    size_t annotation_bytes_ = 0;
};

}  // namespace fulcrum::analysis
