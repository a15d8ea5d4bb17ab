// The call tree of a trace while it is being read, in a bounded number of nodes.
#pragma once

#include "analysis/breakdown.h"
#include "analysis/trace/call_clock.h"

namespace fulcrum::analysis {

class CallPaths {
public:
    struct Node {
        uint32_t parent = 0;
        uint32_t function = 0;
        uint32_t last_child = 0;
        bool is_recursion = false;  // Its function is among its callers.
        uint64_t calls = 0;
        Fine self = 0;
        Fine total = 0;
    };

    explicit CallPaths(size_t most_nodes) : most_nodes_(most_nodes) {}

    Node& operator[](uint32_t index) { return nodes_[index]; }
    const Node& operator[](uint32_t index) const { return nodes_[index]; }
    size_t size() const { return nodes_.size(); }

    // Node 0 is the root.
    uint32_t child_of(uint32_t parent, uint32_t function, bool is_recursion) {
        const uint32_t last = nodes_[parent].last_child;
        return last != 0 && nodes_[last].function == function ? last : look_up(parent, function, is_recursion);
    }

    bool is_full() const { return nodes_.size() >= most_nodes_; }

    // Fills in the calls, self time and callers of each function, and the tree without its paths of no weight.
    void write_to(Breakdown& breakdown) const;

private:
    // Once the tree is full, a new path is known only by its last caller, whose function stands in for a parent.
    static constexpr uint32_t by_caller = 1U << 31;

    uint32_t look_up(uint32_t parent, uint32_t function, bool is_recursion);
    uint32_t& slot_of(uint32_t parent, uint32_t function);

    size_t most_nodes_;
    std::vector<Node> nodes_ = {{}};
    // Open addressing: a lookup here is most of the cost of a call.
    std::vector<uint32_t> slots_ = std::vector<uint32_t>(1024);
};

}  // namespace fulcrum::analysis
