#include "binary/coverage/formulas.h"

#include <algorithm>

#include "wire/basics.h"

namespace fulcrum::binary {

Count Formulas::of_probe() {
    nodes_.push_back({hits, 0, 0});
    return static_cast<Count>(nodes_.size() - 1);
}

Count Formulas::make(Kind kind, std::span<const Count> operands) {
    if (operands.size() == 1) return operands[0];
    if (std::ranges::find(operands, unknown_count) != operands.end()) return unknown_count;
    nodes_.push_back({kind, static_cast<uint32_t>(operands_.size()), static_cast<uint32_t>(operands.size())});
    operands_.insert(operands_.end(), operands.begin(), operands.end());
    return static_cast<Count>(nodes_.size() - 1);
}

std::vector<uint64_t> Formulas::evaluate(std::span<const uint64_t> probes) const {
    std::vector<uint64_t> values;
    values.reserve(nodes_.size());
    for (const Node& node : nodes_) {
        uint64_t total = 0;
        uint64_t most = 0;
        for (uint32_t i = 0; i < node.size; ++i) {
            total += values[operands_[node.first + i]];
            most = std::max(most, values[operands_[node.first + i]]);
        }
        const uint64_t first = node.size != 0 ? values[operands_[node.first]] : 0;
        switch (node.kind) {
            case hits: values.push_back(probes[node.first]); break;
            case sum: values.push_back(total); break;
            case greatest: values.push_back(most); break;
            case first_less_rest:
                values.push_back(std::max(saturating_sub(first, total - first), std::min<uint64_t>(first, 1)));
                break;
            case first_or_any: values.push_back(std::max(first, std::min<uint64_t>(most, 1))); break;
        }
    }
    return values;
}

}  // namespace fulcrum::binary
