// RANK_FILTER_OUTPUT and RANK_FILTER_LOGS, which list ranks as in 0-3,8.
#pragma once

#include "collect/job/launcher.h"
#include "compat/settings/settings.h"

namespace fulcrum::compat {

class RankFilter {
public:
    // It acts on the setting, and throws Failure for a malformed list.
    RankFilter(Settings& settings, const std::string& name);

    bool narrows() const { return !ranges_.empty(); }
    bool has(uint32_t rank) const;
    const std::string& origin() const { return origin_; }

    // Drops the ranks that a job of this size lacks. Returns a warning if there were any.
    std::optional<std::string> fit_to(uint32_t ranks);

private:
    std::string origin_;
    std::vector<std::pair<uint32_t, uint32_t>> ranges_;  // First and last.
};

struct FilteredRank {
    uint32_t rank;
    uint32_t ranks;  // UINT32_MAX if that is not known.
};

// What the filters take this process for. RANK_FILTER_ID may name a variable that overrules the launcher.
std::optional<FilteredRank> filtered_rank(Settings& settings, const std::optional<collect::RankPlace>& place);

}  // namespace fulcrum::compat
