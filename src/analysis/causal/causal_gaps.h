// Says why experiments gave no answer, or what their answer cannot be trusted for.
#pragma once

#include "analysis/results/profile.h"

namespace fulcrum::analysis {

std::vector<std::string> gaps_in_experiments(const Profile& profile);

}  // namespace fulcrum::analysis
