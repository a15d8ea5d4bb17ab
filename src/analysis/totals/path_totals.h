// Sums time by call path, and from that by function, caller and line, for samples and calls alike. Its memory does not
// depend on how many there are.
#pragma once

#include <unordered_map>

#include "analysis/stream/symbols.h"

namespace fulcrum::analysis {

class PathTotals {
public:
    struct Options {
        bool has_lines = true;
        bool has_tree = true;
        // The tree then leaves out paths of no weight, if it is large.
        bool prunes_tree = false;
        uint64_t units_per_nanosecond = 1;
    };

    PathTotals(const Symbols& symbols, Options options) : symbols_(symbols), options_(options) {}

    // For the stack's own `self`, `wait` and `calls`.
    Times& at(uint32_t stack) {
        if (stack >= own_.size()) [[unlikely]]
            own_.resize(2 * size_t{stack});
        return own_[stack];
    }
    // Before the stacks are forgotten.
    void fold();
    // In the breakdown. It is added if need be.
    size_t row_of(uint32_t function);
    Function& function(uint32_t function) { return breakdown_.functions[row_of(function)]; }
    // After the last fold. It has no threads.
    Breakdown finish();

private:
    static constexpr size_t none = SIZE_MAX;
    static constexpr uint32_t not_in_tree = UINT32_MAX;

    struct Rows {
        size_t function = none;
        size_t line = none;
        bool is_users_line = false;
    };
    // One level of the stack that is being walked.
    struct Level {
        Rows rows;
        uint32_t tree_node;
        size_t users_line;  // The innermost so far.
    };

    Rows rows_of(uint32_t place);
    void enter(uint32_t place, const Times& times);
    void leave();
    uint32_t tree_node_for(uint32_t caller, size_t function);
    void write_tree();

    const Symbols& symbols_;
    Options options_;
    Breakdown breakdown_;
    std::vector<Times> own_ = {{}};  // By stack.

    std::vector<size_t> function_rows_;
    std::vector<Rows> place_rows_;
    std::map<std::pair<uint32_t, uint32_t>, size_t> line_rows_;  // By file and line.
    StackTree tree_;                                             // Its places are rows of functions.
    std::vector<Times> tree_times_ = {{}};

    // How often each is on the stack that is being walked, so that recursion counts once.
    std::vector<Level> path_;
    std::vector<uint32_t> function_depths_;
    std::vector<uint32_t> line_depths_;
    std::unordered_map<uint64_t, uint32_t> call_depths_;
};

}  // namespace fulcrum::analysis
