// Time by function, line, thread and call path: processor time from samples, or elapsed time from a trace.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "base/figures.h"
#include "base/ranking.h"
#include "base/short_name.h"
#include "wire/basics.h"

namespace fulcrum::analysis {

struct Times {
    Nanos self = 0;
    Nanos total = 0;  // With callees. Recursion counts once.
    Nanos wait = 0;   // Off the processor with this on the stack.
    uint64_t calls = 0;
    Nanos stalled = 0;  // That part of `wait` in which the thread was not just parked until there is work.
};

struct Tally {
    uint64_t count = 0;
    Nanos time = 0;

    void add(Nanos more) {
        ++count;
        time += more;
    }
};

struct CodePlace {
    std::string function;
    std::string file;
    uint32_t line = 0;

    bool operator<(const CodePlace& other) const {
        return std::tie(function, file, line) < std::tie(other.function, other.file, other.line);
    }
};

// "parse (parse.cpp:52)"
inline std::string format_site(const CodePlace& place) {
    return short_name(place.function) + (place.file.empty() ? "" : " (" + format_place(place.file, place.line) + ")");
}

// Where a call was made: the innermost of the user's own lines on its stack, or of any if it has none, and then those
// that called it.
struct Site {
    std::vector<CodePlace> places;
    bool is_users = false;

    CodePlace innermost() const { return places.empty() ? CodePlace() : places[0]; }
    bool operator<(const Site& other) const {
        return std::lexicographical_compare(places.begin(), places.end(), other.places.begin(), other.places.end());
    }
};

// A value that the program gave to a region.
struct Annotation {
    std::string name;
    std::variant<int64_t, double, std::string> value;
};

struct SlowCall {
    Nanos duration = 0;
    Nanos began = 0;
    size_t thread = 0;  // In Profile::threads.
    std::vector<Annotation> annotations;
};

// Of the calls that a trace saw both begin and end, or jump away.
struct Durations {
    uint64_t count = 0;
    Nanos mean = 0;
    Nanos median = 0;
    Nanos p99 = 0;
    std::vector<SlowCall> slowest;  // Slowest first.
};

struct Function {
    std::string name;
    std::string module;
    std::string file;
    uint32_t line = 0;
    Times times;
    std::map<size_t, Times> callers;  // By index in Breakdown::functions.

    // Only in a trace.
    Durations durations = {};
    bool throttled = false;
    uint64_t ended_unseen = 0;  // Calls that ended by a jump into code without probes.

    Nanos after_unseen_ends = 0;  // From those jumps to the next probes, which bounds the time that it is short of.

    bool is_partial() const { return throttled || ended_unseen != 0; }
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
    std::optional<size_t> hottest_function;
    Nanos ready = 0;          // The part of its waiting that was for a processor.
    bool is_selected = true;  // Others are here only to be named, as creators and wakers.
    std::optional<uint32_t> rank = {};
    Times in_mpi = {};  // Only from samples.
};

// Node 0 is the root and has no function. A function that calls itself stays in one node.
struct CallNode {
    size_t function = 0;
    Times times;
    std::map<size_t, size_t> children;  // From function to node.
};

// In no order. Entries may have no time at all.
struct Breakdown {
    std::vector<Function> functions;
    std::vector<Line> lines;
    std::vector<Thread> threads;
    std::vector<CallNode> call_tree = {{}};

    bool tree_is_cut = false;
    // Only from samples.
    uint64_t samples = 0;
    Nanos processor_time = 0;
    Nanos wait_time = 0;

    // Of those that are selected. One has a row for each program that it has run.
    size_t thread_count() const {
        std::set<std::pair<uint32_t, uint32_t>> ids;
        for (const Thread& thread : threads) {
            if (thread.is_selected) ids.emplace(thread.pid, thread.tid);
        }
        return ids.size();
    }
};

// The indexes of the rows whose `key` is not zero, largest first.
template <class Row, class Key>
std::vector<size_t> ranked(const std::vector<Row>& rows, Key key) {
    std::vector<size_t> order;
    for (size_t i = 0; i < rows.size(); ++i) {
        if (key(rows[i]) != decltype(key(rows[i])){}) order.push_back(i);
    }
    put_largest_first(order, [&](size_t index) { return key(rows[index]); });
    return order;
}

template <class Row, class Key>
std::vector<size_t> top_ranked(const std::vector<Row>& rows, Key key, size_t count) {
    std::vector<size_t> order = ranked(rows, key);
    order.resize(std::min(order.size(), count));
    return order;
}

}  // namespace fulcrum::analysis
