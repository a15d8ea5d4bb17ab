// Says why experiments gave no answer, or what their answer cannot be trusted for.
#pragma once

#include "analysis/gaps.h"

namespace fulcrum::analysis {

std::vector<std::string> gaps_in_experiments(const Profile& profile, const Circumstances& known);

}  // namespace fulcrum::analysis
