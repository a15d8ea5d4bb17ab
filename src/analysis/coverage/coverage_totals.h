// Sums the coverage of recordings by source, whichever programs it was built into.
#pragma once

#include "analysis/coverage/code_coverage.h"
#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class CoverageTotals final : public Analysis {
public:
    Events begin_recording(const Recording& recording) override;
    void coverage(recording::AnyRecord& record) override;
    // It gives the functions with their lines and copies, but nothing that follows from those.
    void finish(Profile& profile) override;

private:
    // What the numbers of one recording stand for.
    struct Numbering {
        std::map<recording::Id, uint32_t> files;
        std::vector<uint64_t*> tallies;
    };

    void take(recording::CoveredFile& record);
    void take(const recording::CoveredFunction& record);

    Numbering numbering_;
    CodeCoverage coverage_;
    std::map<std::string, uint32_t> files_;
    // By file, line and name, and by module if it has no file.
    std::map<std::tuple<uint32_t, uint32_t, std::string, std::string>, CoveredFunction> functions_;
    std::set<std::string> edited_between_;
    bool any_counts_ = false;
};

}  // namespace fulcrum::analysis
