// The lines that one coverage has gained and lost on another. Their sources may have been edited, or moved.
#pragma once

#include "analysis/coverage/code_coverage.h"

namespace fulcrum::analysis {

// Lines are numbered as in the newer source. One that is new is in whichever list its verdict says.
struct FileChange {
    const CoveredFile* file;
    std::set<uint32_t> newly_covered = {};
    std::set<uint32_t> newly_missed = {};
};

struct CoverageChange {
    const CodeCoverage& before;
    const CodeCoverage& after;
    std::vector<FileChange> files = {};
    // Only of those that have no lines.
    std::vector<const CoveredFunction*> functions = {};
    std::vector<std::string> warnings = {};

    size_t count(std::set<uint32_t> FileChange::*lines) const;
};

CoverageChange compare(const CodeCoverage& before, const CodeCoverage& after);

}  // namespace fulcrum::analysis
