// Sums the coverage of recordings by source, whichever programs it was built into.
#pragma once

#include "analysis/coverage/code_coverage.h"
#include "analysis/source.h"

namespace fulcrum::analysis {

class CoverageTotals {
public:
    void add(Source& source);

    // It has its functions with their lines and copies, but nothing that follows from those.
    CodeCoverage finish(std::vector<std::string>& warnings);

private:
    // What the numbers of one recording stand for.
    struct Numbering {
        std::map<recording::Id, uint32_t> files;
        std::vector<uint64_t*> tallies;
    };

    void take(recording::CoveredFile& record, Numbering& numbering);
    void take(const recording::CoveredFunction& record, Numbering& numbering);

    CodeCoverage coverage_;
    std::map<std::string, uint32_t> files_;
    // By file, line and name, and by module if it has no file.
    std::map<std::tuple<uint32_t, uint32_t, std::string, std::string>, CoveredFunction> functions_;
    std::set<std::string> edited_between_;
    bool any_counts_ = false;
};

}  // namespace fulcrum::analysis
