// Says what is missing from a profile, why, and what to do about it.
#pragma once

#include "analysis/profile.h"
#include "analysis/source.h"
#include "analysis/time_totals.h"

namespace fulcrum::analysis {

std::vector<std::string> gaps_in_recording(const Source& source, const Coverage& coverage);

struct Circumstances {
    bool emptiness_explained = false;  // By a warning that is there already.
};

std::vector<std::string> gaps_in_profile(const Profile& profile, const Circumstances& known);

}  // namespace fulcrum::analysis
