#pragma once

#include "analysis/coverage/code_coverage.h"
#include "analysis/filter.h"

namespace fulcrum::analysis {

// Drops what the filter and the sources' comments leave out, and works out the rest of the files and all shares.
// Throws Failure for a pattern that is malformed or selects nothing.
void work_out_shares(CodeCoverage& coverage, const Filter& filter, std::vector<std::string>& warnings);

}  // namespace fulcrum::analysis
