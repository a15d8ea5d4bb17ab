// Turns recorded stacks of addresses into stacks of places.
#pragma once

#include "analysis/stream/decoder.h"

namespace fulcrum::analysis {

class SampleDecoder {
public:
    explicit SampleDecoder(const Decoding& decoding) : decoding_(decoding) {}

    void take(const recording::StackNode& node);
    void take(const recording::ForgetStacks& /*forget*/) { nodes_.resize(1); }
    void take(const recording::Sample& sample);
    void take(const recording::EventSample& sample);
    void take(const recording::SiteStack& site);
    // Symbols::stacks has started again.
    void renew_stacks();

private:
    struct Node {
        recording::Id caller = 0;
        recording::Id frame = 0;
        uint32_t stack = 0;  // 0 until a sample needs it.
        SampleOrigin origin = {};
    };

    bool is_defined(recording::Id node) const { return node != 0 && node < nodes_.size(); }
    const Node& resolve(recording::Id id);

    const Decoding& decoding_;
    std::vector<Node> nodes_ = {{}};
    std::vector<recording::Id> unresolved_;
};

}  // namespace fulcrum::analysis
