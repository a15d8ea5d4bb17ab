// Turns recorded stacks of addresses into stacks of places.
#pragma once

#include "analysis/stream/heap_sample_decoder.h"
#include "analysis/stream/team_openers.h"

namespace fulcrum::analysis {

class SampleDecoder {
public:
    SampleDecoder(const Decoding& decoding, Recording& recording)
        : decoding_(decoding), openers_(recording), heap_(decoding) {}

    void take(const recording::StackNode& node);
    void take(const recording::ForgetStacks& /*forget*/) { nodes_.resize(1); }
    void take(const recording::Sample& sample);
    void take(const recording::EventSample& sample);
    void take(const recording::SiteStack& site);
    void take(const recording::BlockTaken& block);
    void take(const recording::BlockReleased& block);
    void take(const recording::KernelSample& sample);
    void take(const recording::Counted& burst);
    void finish() { heap_.finish(); }
    // Symbols::stacks has started again.
    void renew_stacks();

private:
    struct Node {
        recording::Id caller = 0;
        recording::Id frame = 0;
        TeamState team = {};
        uint32_t stack = 0;  // 0 until a sample needs it.
        SampleOrigin origin = {};
        bool starts_thread = false;
    };

    bool is_defined(recording::Id node) const { return node != 0 && node < nodes_.size(); }
    const Node& resolve(recording::Id id);
    // The stack, for a worker of OpenMP beneath the code that opened its region.
    uint32_t joined_stack(recording::Id id, recording::Id thread, Nanos time);

    const Decoding& decoding_;
    TeamOpeners openers_;
    HeapSampleDecoder heap_;
    std::vector<Node> nodes_ = {{}};
    std::vector<recording::Id> unresolved_;
};

}  // namespace fulcrum::analysis
