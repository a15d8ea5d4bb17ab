// What ran in each segment of code. A long one has samples of its own, and a short one shares those of others like it.
#pragma once

#include "analysis/explain/graph.h"

namespace fulcrum::analysis::explain {

class Mixes {
public:
    struct Part {
        uint32_t code;
        float share;
    };

    // Adds the codes of processes that have no samples.
    explicit Mixes(Graph& graph);

    // A code's number is also that of the mix which has only it.
    uint32_t size() const { return static_cast<uint32_t>(samples_.size()); }
    std::span<const Part> parts(uint32_t mix) const {
        return std::span(parts_).subspan(starts_[mix], starts_[mix + 1] - starts_[mix]);
    }
    // That its shares come from. 0 if they are exact.
    uint32_t samples(uint32_t mix) const { return samples_[mix]; }

    uint32_t before(uint32_t step) const { return before_[step]; }
    uint32_t in_call(uint32_t step) const;
    // Where a thread was seen blocked in the code before a step.
    const Tick* blocked_before(uint32_t step) const;

private:
    struct Tally {
        std::map<uint32_t, double> by_code;
        uint32_t samples = 0;
        uint32_t mix = none;

        void add(const Tally& other) {
            for (const auto& [code, weight] : other.by_code) by_code[code] += weight;
            samples += other.samples;
        }
    };

    uint32_t add(Tally& tally);

    const Graph& graph_;
    std::vector<Part> parts_;
    std::vector<uint32_t> starts_ = {0};
    std::vector<uint32_t> samples_;
    std::vector<uint32_t> before_;
    std::unordered_map<uint32_t, Tick> blocked_;
};

}  // namespace fulcrum::analysis::explain
