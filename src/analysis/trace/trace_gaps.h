// Says which figures of a trace are partial, and why.
#pragma once

#include "analysis/profile.h"

namespace fulcrum::analysis {

// `emptiness_explained`: by a warning that is there already.
std::vector<std::string> gaps_in_trace(const Profile& profile, const Trace& trace, bool emptiness_explained);

}  // namespace fulcrum::analysis
