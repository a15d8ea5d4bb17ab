// How often each piece of code ran, in terms of the hits of probes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace fulcrum::binary {

// A formula's number.
using Count = uint32_t;
constexpr Count unknown_count = 0;

class Formulas {
public:
    enum Kind : uint8_t {
        hits,
        sum,
        greatest,
        first_less_rest,  // But at least 1, unless the first is 0.
        first_or_any,     // 1, if the first is 0 and another is not.
    };

    // Its probe is numbered later, when it is written.
    Count of_probe();
    void number_probe(Count count, uint32_t probe) { nodes_[count].first = probe; }

    // Unknown if any operand is.
    Count make(Kind kind, std::span<const Count> operands);

    // By Count.
    std::vector<uint64_t> evaluate(std::span<const uint64_t> probes) const;

private:
    struct Node {
        Kind kind;
        uint32_t first;  // A probe, or an index of `operands_`.
        uint32_t size;
    };

    std::vector<Node> nodes_ = {{sum, 0, 0}};
    std::vector<Count> operands_;
};

}  // namespace fulcrum::binary
