// What was run and how it ended, and what is missing from each recording and why.
#pragma once

#include <set>

#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

// Where one recording's processor time went, for telling what is missing from it.
struct Attribution {
    Nanos total = 0;
    std::map<recording::Id, Nanos> by_module;    // Self time.
    std::map<recording::Label, Nanos> by_label;  // At the root of the stack.
    Nanos unnamed_code = 0;
};

class RunTotals final : public Analysis {
public:
    Events begin_recording(const Recording& recording) override;
    void sample(const Sample& sample) override;
    void end_recording(const Recording& recording) override;
    // Starts the profile.
    void finish(Profile& profile) override;

private:
    void add_warning(const std::string& warning, bool is_of_rank);

    Profile profile_;
    Attribution attribution_;
    std::set<std::pair<Nanos, Nanos>> starts_;
    std::map<size_t, Nanos> durations_;  // By job.
};

}  // namespace fulcrum::analysis
