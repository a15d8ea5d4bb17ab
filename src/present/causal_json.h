#pragma once

#include "analysis/profile.h"
#include "present/json_rows.h"

namespace fulcrum::present {

// The keys that only a causal run has.
Json experiments_of(const analysis::Profile& profile);

const char* key_of(analysis::Goal goal);
const char* key_of(estimate::Verdict verdict);

}  // namespace fulcrum::present
