// Adds up samples by function, line, thread and call path, in memory that does not depend on how many there are.
#pragma once

#include "analysis/rows.h"
#include "analysis/source.h"

namespace fulcrum::analysis {

// Where one recording's processor time went, for telling what is missing from it.
struct Coverage {
    Nanos total = 0;
    std::map<recording::Id, Nanos> by_module;  // Self time.
    std::map<recording::Label, Nanos> by_label;
    Nanos unnamed_code = 0;
};

class TimeTotals {
public:
    TimeTotals(Breakdown& profile, bool with_call_tree)
        : profile_(profile), rows_(profile), with_call_tree_(with_call_tree) {}

    // Functions and lines that have the same name and place in several recordings are summed.
    // With an `event`, its counts stand in place of processor time.
    Coverage add(Source& source, recording::Id event = 0);

private:
    struct Place {
        size_t function;
        std::optional<size_t> line;
        bool is_users_line = false;
    };
    // How far a stack has come, from its root.
    enum class Within : uint8_t { start, program, mpi, librarys_thread };

    struct Node {
        recording::Id caller = 0;
        recording::Id frame = 0;
        Times times;
        Within within = Within::start;
    };
    class Walk;

    // Outermost first.
    const std::vector<Place>& places_of(recording::Id frame);
    void add_node(const recording::StackNode& node);
    void add_sample(const recording::Sample& sample);
    void fold_nodes();
    void add_threads();

    Breakdown& profile_;
    Rows rows_;
    bool with_call_tree_;

    std::map<std::pair<std::string, uint32_t>, size_t> line_indexes_;

    // For the recording being read.
    struct ThreadTotals {
        Thread row;
        std::unordered_map<size_t, Nanos> by_function;
    };
    const Catalog* catalog_ = nullptr;
    Coverage coverage_;
    std::vector<Node> nodes_;
    std::unordered_map<recording::Id, std::vector<Place>> places_;
    std::map<recording::Id, ThreadTotals> threads_;
};

}  // namespace fulcrum::analysis
