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
    };

    const Node& operator[](uint32_t stack) const { return nodes_[stack]; }
    uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }

    // Adds it if need be. Node 0 is the empty stack.
    [[gnu::always_inline]] uint32_t child_of(uint32_t caller, uint32_t place) {
        const uint32_t known = find(caller, place);
        return known != 0 ? known : add(caller, place);
    }
    // 0 if there is none.
    [[gnu::always_inline]] uint32_t find(uint32_t caller, uint32_t place) { return slot_of(caller, place).stack; }

    // Outermost first.
    void places_of(uint32_t stack, std::vector<uint32_t>& found) const {
        found.clear();
        for (; stack != 0; stack = nodes_[stack].caller) found.push_back(nodes_[stack].place);
        std::ranges::reverse(found);
    }

private:
    struct Slot {
        uint32_t caller = 0;
        uint32_t place = 0;
        uint32_t stack = 0;
    };

    [[gnu::always_inline]] Slot& slot_of(uint32_t caller, uint32_t place) {
        for (uint64_t at = (uint64_t{caller} << 32 | place) * 0x9e3779b97f4a7c15 >> 32;; ++at) {
            Slot& slot = slots_[at & mask_];
            if ((slot.caller == caller && slot.place == place) || slot.stack == 0) return slot;
        }
    }

    [[gnu::noinline]] uint32_t add(uint32_t caller, uint32_t place) {
        const uint32_t added = size();
        nodes_.push_back({caller, place});
        slot_of(caller, place) = {caller, place, added};
        if (4 * nodes_.size() <= slots_.size()) return added;
        slots_.assign(2 * slots_.size(), {});
        mask_ = slots_.size() - 1;
        for (uint32_t stack = 1; stack < size(); ++stack) {
            const Node& node = nodes_[stack];
            slot_of(node.caller, node.place) = {node.caller, node.place, stack};
        }
        return added;
    }

    std::vector<Node> nodes_ = {{}};
    // Open addressing: a lookup here is most of the cost of reading a call.
    std::vector<Slot> slots_ = std::vector<Slot>(1024);
    size_t mask_ = slots_.size() - 1;
};

}  // namespace fulcrum::analysis
