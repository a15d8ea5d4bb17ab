// Two profiles side by side, with what chance could explain of each difference.
#pragma once

#include "analysis/results/profile.h"

namespace fulcrum::analysis {

struct Change {
    Nanos before = 0;
    Nanos after = 0;
    Nanos noise = 0;  // A difference of up to this much says nothing.

    double difference() const { return static_cast<double>(after) - static_cast<double>(before); }
    Nanos size() const { return std::max(before, after) - std::min(before, after); }
    bool is_real() const { return size() > noise; }
    // None if there was nothing before.
    std::optional<double> percent() const {
        return before != 0 ? std::optional(100 * difference() / static_cast<double>(before)) : std::nullopt;
    }
};

struct FunctionChange {
    std::string name;
    std::string module;
    std::string file;  // In the newer build, if it is there.
    uint32_t line = 0;
    Change self;
    Change total;
    uint64_t calls_before = 0;
    uint64_t calls_after = 0;
};

// Node 0 is the root. Callers come before their callees.
struct PathChange {
    size_t parent = 0;
    size_t function = 0;
    Change total;
};

struct Comparison {
    TimeKind kind = TimeKind::processor;
    Change time;
    Change elapsed;
    std::vector<FunctionChange> functions;
    std::vector<PathChange> paths;
    std::vector<std::string> warnings;

    // Real changes of self time first, then the largest.
    std::vector<size_t> order() const;
};

// Throws Failure if either lacks that kind of time.
Comparison compare(const Profile& before, const Profile& after, TimeKind kind);

}  // namespace fulcrum::analysis
