// Calls on files, and memory, by the site that made each call.
#pragma once

#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class ResourceTotals final : public Analysis {
public:
    Events begin_recording(const Recording& recording) override;
    void library_call(const LibraryCall& call) override;
    void allocation(const Allocation& allocation) override;
    void finish(Profile& profile) override;

private:
    std::optional<std::vector<CallUse>> files_;
    std::optional<Memory> memory_;
    // By list, call, file and site.
    std::map<std::tuple<const void*, std::string_view, std::string_view, uint32_t>, size_t> rows_;
};

}  // namespace fulcrum::analysis
