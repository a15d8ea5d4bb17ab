#include "analysis/trace/call_paths.h"

namespace fulcrum::analysis {

uint32_t& CallPaths::slot_of(uint32_t parent, uint32_t function) {
    for (uint64_t at = (uint64_t{parent} << 32 | function) * 0x9e3779b97f4a7c15 >> 32;; ++at) {
        uint32_t& slot = slots_[at & (slots_.size() - 1)];
        if (slot == 0 || (nodes_[slot].parent == parent && nodes_[slot].function == function)) return slot;
    }
}

uint32_t CallPaths::look_up(uint32_t parent, uint32_t function, bool is_recursion) {
    if (2 * nodes_.size() > slots_.size()) {
        slots_.assign(2 * slots_.size(), 0);
        for (uint32_t index = 1; index < nodes_.size(); ++index)
            slot_of(nodes_[index].parent, nodes_[index].function) = index;
    }
    const bool is_outside = parent != 0 && is_full() && slot_of(parent, function) == 0;
    const uint32_t key = is_outside ? by_caller | nodes_[parent].function : parent;
    uint32_t& slot = slot_of(key, function);
    if (slot == 0) {
        slot = static_cast<uint32_t>(nodes_.size());
        nodes_.push_back({key, function, 0, is_recursion});
    }
    return nodes_[parent].last_child = slot;
}

void CallPaths::write_to(Breakdown& breakdown) const {
    constexpr size_t left_out = SIZE_MAX;
    constexpr size_t always_kept = 10'000;
    constexpr Nanos smallest_share = 100'000;
    std::vector<CallNode>& tree = breakdown.call_tree;
    for (const Node& node : nodes_) tree[0].times.total += node.parent == 0 ? node.total / fine_per_nanosecond : 0;
    const Nanos least = nodes_.size() <= always_kept ? 0 : tree[0].times.total / smallest_share;
    std::vector<size_t> places(nodes_.size(), left_out);
    places[0] = 0;
    std::vector<Fine> self(breakdown.functions.size());
    for (size_t index = 1; index < nodes_.size(); ++index) {
        const Node& node = nodes_[index];
        const Times times = {node.self / fine_per_nanosecond, node.total / fine_per_nanosecond, 0, node.calls};
        breakdown.functions[node.function].times.self = (self[node.function] += node.self) / fine_per_nanosecond;
        breakdown.functions[node.function].times.calls += node.calls;
        const bool is_outside = (node.parent & by_caller) != 0;
        if (node.parent != 0) {
            Times& from_caller = breakdown.functions[node.function]
                                     .callers[is_outside ? node.parent - by_caller : nodes_[node.parent].function];
            from_caller.calls += node.calls;
            from_caller.total += node.is_recursion ? 0 : times.total;
        }
        if (is_outside || places[node.parent] == left_out || times.total < least) continue;
        tree[places[node.parent]].children[node.function] = places[index] = tree.size();
        tree.push_back({node.function, times, {}});
    }
}

}  // namespace fulcrum::analysis
