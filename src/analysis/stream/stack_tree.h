// Stacks as nodes of a tree, each a caller and a place. A caller's number is lower than its callees'.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace fulcrum::analysis {

class StackTree {
public:
    struct Node {
        uint32_t caller = 0;
        uint32_t place = 0;
        uint32_t last_child = 0;
    };

    const Node& operator[](uint32_t stack) const { return nodes_[stack]; }
    uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }

    // Adds it if need be. Node 0 is the empty stack.
    uint32_t child_of(uint32_t caller, uint32_t place) {
        const uint32_t last = nodes_[caller].last_child;
        return last != 0 && nodes_[last].place == place ? last : look_up(caller, place);
    }
    // 0 if there is none.
    uint32_t find(uint32_t caller, uint32_t place) { return slot_of(caller, place); }

    // Outermost first.
    void places_of(uint32_t stack, std::vector<uint32_t>& found) const {
        found.clear();
        for (; stack != 0; stack = nodes_[stack].caller) found.push_back(nodes_[stack].place);
        std::ranges::reverse(found);
    }

private:
    uint32_t& slot_of(uint32_t caller, uint32_t place) {
        for (uint64_t at = (uint64_t{caller} << 32 | place) * 0x9e3779b97f4a7c15 >> 32;; ++at) {
            uint32_t& slot = slots_[at & (slots_.size() - 1)];
            if (slot == 0 || (nodes_[slot].caller == caller && nodes_[slot].place == place)) return slot;
        }
    }

    [[gnu::noinline]] uint32_t look_up(uint32_t caller, uint32_t place) {
        if (2 * nodes_.size() > slots_.size()) {
            slots_.assign(2 * slots_.size(), 0);
            for (uint32_t stack = 1; stack < size(); ++stack)
                slot_of(nodes_[stack].caller, nodes_[stack].place) = stack;
        }
        uint32_t& slot = slot_of(caller, place);
        if (slot == 0) {
            slot = size();
            nodes_.push_back({caller, place});
        }
        return nodes_[caller].last_child = slot;
    }

    std::vector<Node> nodes_ = {{}};
    // Open addressing: a lookup here is most of the cost of reading a call.
    std::vector<uint32_t> slots_ = std::vector<uint32_t>(1024);
};

}  // namespace fulcrum::analysis
