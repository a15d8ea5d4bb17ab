// Says what a whole profile lacks, or cannot be trusted for, and why.
#pragma once

#include "analysis/results/profile.h"

namespace fulcrum::analysis {

std::vector<std::string> gaps_in_samples(const Profile& profile);
std::vector<std::string> gaps_in_trace(const Profile& profile, const Trace& trace);

}  // namespace fulcrum::analysis
