// Time by thread, call path and moment, in bounded memory. A page adds these up for whatever its reader selects.
//
// Each sample, or stretch between two probes, is a cell of its own until there are too many. Then the short ones of a
// path are merged within slices of time, and rare paths are cut short. No time is ever dropped.
#pragma once

#include "analysis/stream/stack_tree.h"
#include "wire/basics.h"

namespace fulcrum::analysis {

class Slices {
public:
    struct Cell {
        uint32_t track = 0;
        uint32_t node = 0;
        Nanos from = 0;
        Nanos to = 0;
        Nanos weight = 0;
        uint64_t count = 0;
    };

    // `rare` is the place that stands for the middle of a path that was cut short. Where no paths are made, a cell's
    // node may be any number, and its weight any amount.
    explicit Slices(size_t most_cells, uint32_t rare = 0) : most_cells_(most_cells), rare_(rare) {}

    uint32_t child_of(uint32_t node, uint32_t place) { return paths_.child_of(node, place); }
    void add(const Cell& cell);

    bool has_too_many_paths() const { return paths_.size() > most_nodes_; }
    // Nodes get new numbers.
    void cut_rare_paths();
    // Sorts the cells by track and time.
    void finish();

    const std::vector<Cell>& cells() const { return cells_; }
    const StackTree& paths() const { return paths_; }
    Nanos width() const { return width_; }  // 0 if nothing was merged.
    bool has_cut_paths() const { return has_cut_paths_; }

private:
    bool merge(Cell& into, const Cell& cell) const;
    void widen();

    size_t most_cells_;
    size_t most_nodes_ = 400'000;
    uint32_t rare_;
    Nanos width_ = 0;
    bool has_cut_paths_ = false;
    StackTree paths_;
    std::vector<Cell> cells_;
    // By a hash of track and node. `merge` checks each guess.
    static constexpr uint32_t guesses = 1 << 19;
    std::vector<uint32_t> last_cells_ = std::vector<uint32_t>(guesses);
};

}  // namespace fulcrum::analysis
