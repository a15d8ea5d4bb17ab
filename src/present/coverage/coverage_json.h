#pragma once

#include "analysis/coverage/coverage_change.h"
#include "present/json_rows.h"

namespace fulcrum::present {

// `totals`, `files`, `functions`, `lines`, `branches` and `blocks`.
Json coverage_of(const analysis::CodeCoverage& coverage);
Json change_json(const analysis::CoverageChange& change);

}  // namespace fulcrum::present
