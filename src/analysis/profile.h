// What recordings say, as plain data for any kind of presentation.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "wire/basics.h"

namespace fulcrum::analysis {

struct Times {
    Nanos self = 0;
    Nanos total = 0;  // With callees. Recursion counts once.
    Nanos wait = 0;   // Off the processor with this on the stack.
};

struct Function {
    std::string name;
    std::string module;
    std::string file;
    uint32_t line = 0;
    Times times;
    std::map<size_t, Times> callers;  // By index in Profile::functions.
};

struct Line {
    std::string file;
    uint32_t line = 0;
    size_t function = 0;
    std::string source;
    Times times;
    // For the user's own lines: self time, with that of the system headers and libraries that the line calls.
    Nanos own = 0;
};

struct Thread {
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string name;
    std::string process;
    Times times;
    Nanos wait_outside = 0;
    std::optional<size_t> hottest_function;
};

// Node 0 is the root and has no function. A function that calls itself stays in one node.
struct CallNode {
    size_t function = 0;
    Times times;
    std::map<size_t, size_t> children;  // From function to node.
};

struct CurvePoint {
    unsigned speedup = 0;
    double gain = 0;
    double low = 0;
    double high = 0;
    size_t experiments = 0;

    bool differs_from_zero() const { return low > 0 || high < 0; }
};

struct Opportunity {
    std::string progress_point;
    bool end_to_end = false;
    bool is_function = false;
    std::string function;
    std::string file;
    uint32_t line = 0;
    std::string source;
    Nanos processor_time = 0;
    Nanos with_callees = 0;  // Experiments leave out the callees that are the user's own.
    std::vector<CurvePoint> curve;
    size_t headline = 0;  // The point of the curve by which it is ranked.
};

struct ProgressPoint {
    std::string name;
    uint64_t visits = 0;
};

struct Profile {
    std::string mode;
    std::vector<std::string> command;
    std::optional<int> exit_status;
    int signal = 0;  // That ended the program.
    Nanos duration = 0;
    bool complete = true;
    uint64_t lost_events = 0;
    uint64_t samples = 0;
    Nanos processor_time = 0;
    Nanos wait_time = 0;
    std::vector<std::string> warnings;

    // In no order. Entries may have no time at all.
    std::vector<Function> functions;
    std::vector<Line> lines;
    std::vector<Thread> threads;
    std::vector<CallNode> call_tree = {{}};

    std::vector<ProgressPoint> progress_points;
    std::vector<Opportunity> causal;  // Best first.
};

// The indexes of the rows whose `key` is not zero, largest first.
template <class Row, class Key>
std::vector<size_t> ranked(const std::vector<Row>& rows, Key key) {
    std::vector<size_t> order;
    for (size_t i = 0; i < rows.size(); ++i) {
        if (key(rows[i]) != decltype(key(rows[i])){}) order.push_back(i);
    }
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return key(rows[a]) > key(rows[b]); });
    return order;
}

}  // namespace fulcrum::analysis
