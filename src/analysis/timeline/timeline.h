// As much of what happened as a page can hold.
#pragma once

#include <unordered_map>

#include "analysis/events/event.h"
#include "analysis/timeline/bars.h"
#include "analysis/timeline/counters.h"
#include "analysis/timeline/slices.h"

namespace fulcrum::analysis {

class Timeline : public EventSink {
public:
    // A lane's number is its thread's times the number of kinds, plus its kind. web/src/data/recording.ts has these
    // too.
    enum CellKind : uint8_t { running, waiting, in_calls, in_regions, cell_kinds };
    enum BarKind : uint8_t { calls, regions, waits, holds, marks, bar_kinds };

    // What a bar of the last three kinds is about.
    struct Label {
        std::optional<wire::Subject> subject;  // None for a mark.
        std::string object;
        std::string call;
        CodePlace site;

        auto key() const { return std::tie(subject, object, call, site); }
        bool operator<(const Label& other) const { return key() < other.key(); }
    };
    struct Wake {
        uint32_t waker = 0;
        uint32_t woken = 0;
        Nanos from = 0;
        Nanos to = 0;
        Nanos waited = 0;
    };

    explicit Timeline(bool is_trace);

    void sample(const Sample& sample) override;
    void forget_stacks() override { nodes_of_stacks_.clear(); }
    void enter(const Call& call, Nanos spent) override;
    void leave(const Call& call, Nanos spent) override;
    void stretch(const Stretch& stretch) override;
    void note(const Note& note) override;
    // They are the counters of process 0.
    void metric(const MetricReading& reading) override { counters.add(0, reading.name, reading.time, reading.value); }
    void message(const Message& message) override {
        add_arrow({message.from, message.to, message.sent, message.arrived, message.waited});
    }
    void finish();

    Symbols symbols;
    Slices slices;
    Bars bars;
    Counters counters;
    std::vector<Label> labels;
    std::vector<std::vector<Annotation>> annotations = {{}};
    std::vector<Wake> wakes;
    Nanos shortest_woken_wait = 0;  // Shorter waits lost their wakes.
    bool lost_annotations = false;

private:
    struct Lane {
        std::vector<uint32_t> nodes;
        Nanos time = 0;
        bool has_uncounted_call = false;
    };

    uint32_t node_of(uint32_t stack);
    Lane& spend(const Call& call, Nanos time, Nanos spent);
    void bound_paths();
    uint32_t number_of(Label label);
    uint32_t keep(std::span<const Annotation> more);
    void add_arrow(const Wake& wake);
    void keep_longest_waits();

    std::vector<Lane> lanes_;
    std::vector<uint32_t> nodes_of_stacks_;
    std::vector<uint32_t> unknown_stacks_;
    std::map<Label, uint32_t> label_numbers_;
    size_t annotation_bytes_ = 0;
};

}  // namespace fulcrum::analysis
