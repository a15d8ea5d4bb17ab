// Says what is missing from a profile, why, and what to do about it.
#pragma once

#include "analysis/time_totals.h"

namespace fulcrum::analysis {

std::vector<std::string> gaps_in_recording(const recording::Reader& reader, const Catalog& catalog,
                                           const Coverage& coverage);

// `period` is the time between ticks, and `fastest_pace` that between progress visits.
std::vector<std::string> gaps_in_profile(const Profile& profile, Nanos period, std::optional<double> fastest_pace);

}  // namespace fulcrum::analysis
