// Gathers the steps, samples and names of one run's recordings.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/explain/graph.h"
#include "analysis/stream/sink.h"

namespace fulcrum::analysis::explain {

class Loader {
public:
    Loader(Graph& graph, const Symbols& symbols) : graph_(graph), symbols_(symbols) {}

    void begin_recording(const Recording& recording);
    void sample(const Sample& sample);
    void site_stack(const recording::SiteStack& site, uint32_t stack);
    void steps(const recording::StepBlock& block);
    void end_recording(const Recording& recording);

private:
    // Objects of different families may have had the same address.
    enum class Family : uint8_t {
        nothing,
        ticket,
        thread,
        lock,
        condition,
        semaphore,
        barrier,
        futex,
        channel,
        listener,
        team,
        effect,
        request
    };

    static Family family_of(StepKind kind);
    uint32_t object_of(Family family, uint64_t number);
    uint32_t site_of(uint32_t number);
    Step step_of(const recording::StepShape& shape, const recording::StepBlock& block);
    Strand& add_strand(const recording::StepBlock& block, uint32_t tid);
    Nanos earliest_beginning_of(const Strand& strand) const;
    void make_up_for_dropped_beginning(const recording::StepBlock& block);
    void add_device_work(const recording::StepShape& begins, const recording::StepShape& ends, uint32_t queue,
                         uint32_t teller);
    void end_queues();
    void add_commands(const Recording& recording);
    void share_out_ticks();

    Graph& graph_;
    const Symbols& symbols_;
    tsl::robin_map<uint64_t, uint32_t> objects_;
    std::unordered_map<uint32_t, uint32_t> sites_;
    std::set<std::pair<uint64_t, uint32_t>> processors_;  // By clock, which tells hosts apart.

    // Of the recording that is being read.
    uint32_t recording_ = 0;
    const Recording* reading_ = nullptr;
    Nanos began_ = 0;
    bool is_trimmed_ = false;  // By --last.
    size_t first_strand_ = 0;
    std::vector<uint32_t> requests_;  // By progress point, in Graph::request_names.
    std::unordered_map<recording::Id, uint32_t> strands_;
    std::unordered_map<recording::Id, recording::StepShape>
        half_told_;                                             // By strand, the first step of a device's work.
    std::map<std::pair<uint32_t, uint32_t>, uint32_t> queues_;  // By pid and number, their strands.
    std::map<uint32_t, std::vector<Tick>> ticks_;               // By thread.
};

}  // namespace fulcrum::analysis::explain
