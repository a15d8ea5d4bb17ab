// As much of what happened as a page can hold.
#pragma once

#include <unordered_map>

#include "analysis/results/explanation.h"
#include "analysis/stream/machine_code.h"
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
    // The subject of a tally is an instruction, a label for the next three, the thread sent to, or a row of the path.
    enum TallyKind : uint8_t { in_instruction, in_span, transferred, allocated, sent, on_path, tally_kinds };

    // What a bar of the last three kinds is about, or where memory was taken or an edge began.
    struct Label {
        enum Use : uint8_t { place, wait, hold, io, mark };

        Use use = place;
        std::optional<wire::OperationKind> operation = {};
        std::string object = {};
        std::string call = {};
        Site site = {};

        auto key() const { return std::tie(use, operation, object, call, site); }
        bool operator<(const Label& other) const { return key() < other.key(); }
    };
    // What a bar of the critical path is about.
    struct Stretch {
        uint32_t row = 0;
        std::optional<uint32_t> thread;
    };

    Timeline();

    Events begin_recording(const Recording& recording) override;
    void sample(const Sample& sample) override;
    void forget_stacks() override { nodes_of_stacks_.clear(); }
    void enter(const Call& call) override;
    void leave(const Call& call) override;
    void span(const Span& span) override;
    void edge(const Edge& edge) override;
    void allocation(const Allocation& block) override;
    void note(const Note& note) override;
    // They are the counters of process 0.
    void metric_point(const MetricPoint& point) override { counters.add(0, point.name, point.time, point.value); }
    void add(const Explanation& explanation);
    void finish();

    Symbols symbols;
    Slices slices;
    // By kind, so that one that is crowded costs the others no detail. A track is a thread, and the one after the last
    // has the part of the path that is in none.
    std::vector<Slices> tallies;
    Bars bars;  // For a call on a file, the details are its bytes.
    Bars path;  // One row, whose labels are stretches.
    std::vector<Stretch> stretches;
    Counters counters;
    MachineCode code;
    std::vector<Label> labels = {{}};
    std::vector<std::vector<Annotation>> annotations = {{}};
    std::vector<Edge> edges;        // Their sites are labels.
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
    uint32_t label_of_site(uint32_t site);
    uint32_t label_of_stack(uint32_t stack);
    void tally(uint32_t thread, TallyKind kind, Slices::Cell cell);
    void add_span(const Span& span, uint32_t label);
    void add_edge(const Edge& edge);
    void add_waits(const explain::Exhibit& exhibit);
    uint32_t keep(std::span<const Annotation> more);
    void keep_longest_waits();

    std::vector<Track> tracks_;
    std::vector<uint32_t> nodes_of_stacks_;
    std::vector<uint32_t> unknown_stacks_;
    std::map<Label, uint32_t> label_numbers_ = {{{}, 0}};
    std::vector<uint32_t> labels_of_sites_;
    size_t annotation_bytes_ = 0;
};

}  // namespace fulcrum::analysis
