// Refuses a filter that nothing passes, and says what would have.
#pragma once

#include <set>

#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class FilterCheck final : public Analysis {
public:
    explicit FilterCheck(const Filter& filter) : filter_(filter) {}

    Events begin_recording(const Recording& recording) override;
    void end_recording(const Recording& recording) override;
    void finish(Profile& profile) override;

private:
    using Known = std::set<std::pair<uint32_t, std::string>>;

    static void check(const char* option, const std::vector<std::string>& wanted, const Known& known);

    const Filter& filter_;
    Known threads_;
    Known processes_;
    std::set<uint32_t> ranks_;
    bool any_thread_passes_ = false;
    Nanos first_ = UINT64_MAX;
    Nanos last_ = 0;
};

}  // namespace fulcrum::analysis
