// Reading what `fulcrum report --json` says of coverage, and what gcov says of the same program.
#pragma once

#include <set>

#include "support/tracing.h"

namespace fulcrum::testing {

// By path and line.
using LineCounts = std::map<std::pair<std::string, int>, uint64_t>;

struct CoverageReport {
    struct Function {
        std::string name;
        std::string module;
        std::string file;
        int line;
        uint64_t calls;  // 0 or 1 without --counts, as are all of these.
    };

    std::vector<Function> functions;
    LineCounts lines;
    std::map<std::pair<std::string, int>, std::multiset<uint64_t>> branches;  // Both ways of each.
    Fields totals;
    std::string warnings;

    // Empty if there is no such function.
    std::optional<uint64_t> calls(const std::string& name) const;
    bool ran(const std::string& name) const { return calls(name).value() != 0; }
    // Of the line that `line_marked` finds. Empty if it has no code.
    std::optional<uint64_t> at(const std::string& program, const std::string& mark) const;
};

CoverageReport coverage_report(const Words& arguments);

struct Covered : Result, CoverageReport {
    Path recording;
};

Covered cover(const Words& options, const Words& program, const Words& launcher = {});

// From all the data files under `folder`, for the sources under `root`.
CoverageReport gcov_report(const Path& folder, const std::string& root);

}  // namespace fulcrum::testing
