// A recording's time by call path, as rocprof-sys has it: a thread's calls and regions are one tree.
#pragma once

#include <cmath>
#include <unordered_map>

#include "analysis/request.h"
#include "present/export/selection.h"

namespace fulcrum::compat {

struct ProfileStyle {
    bool is_flat = false;
    bool sums_threads = false;
    bool is_of_python = false;
    bool has_roots = false;  // A row for each thread that was traced from its start.
    bool counts_trips = false;
    // In the labels.
    bool has_files = false;
    bool has_whole_paths = false;
    bool has_lines = false;
    // The program's root goes by the name of its launcher, if it had one.
    std::string program = {};
    std::string launcher = {};
};

struct PathTotals {
    uint64_t count = 0;
    double sum = 0;
    double self = 0;
    double squares = 0;
    double least = HUGE_VAL;
    double most = 0;

    void add(double value, double own, bool is_new);
    double mean() const { return sum / static_cast<double>(std::max<uint64_t>(count, 1)); }
    double variance() const {
        return count > 1 ? std::max(0.0, squares - sum * mean()) / static_cast<double>(count - 1) : 0;
    }
};

// The children of node 0 are the threads.
class PathTree {
public:
    struct Node {
        uint32_t subject = 0;  // A thread or a label.
        PathTotals totals = {};
        std::vector<size_t> children = {};
    };

    size_t child_of(size_t parent, uint32_t subject);
    bool has_child(size_t parent, uint32_t subject) const { return index_.contains(parent << 32 | subject); }

    std::vector<Node> nodes = {{}};

private:
    std::unordered_map<uint64_t, size_t> index_;
};

// Times are in seconds.
struct CallPaths {
    PathTree calls;
    PathTree elapsed;  // This and the next are of samples.
    PathTree running;
    double running_time = 0;
    std::vector<std::string> labels;
    // By thread. The program's first has 0, and the others follow as they began.
    std::vector<uint32_t> thread_numbers;
};

// Throws Failure.
CallPaths call_paths(const analysis::Request& request, const present::Selection& selection, const ProfileStyle& style);

}  // namespace fulcrum::compat
