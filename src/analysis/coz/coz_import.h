// Makes a causal profile of what Coz wrote.
#pragma once

#include "analysis/coz/coz_file.h"
#include "analysis/results/profile.h"

namespace fulcrum::analysis {

constexpr size_t largest_coz_file = 256 << 20;

Profile profile_of(const CozProfile& coz);

// Throws Failure.
Profile import_coz(const std::vector<std::string>& paths);

}  // namespace fulcrum::analysis
