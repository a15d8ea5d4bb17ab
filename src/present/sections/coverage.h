#pragma once

#include "analysis/coverage/coverage_change.h"
#include "present/report/report.h"

namespace fulcrum::present {

// "87.5%", which is 100% only if nothing is missed. "-" if there is nothing to cover.
std::string format_percent(const analysis::Share& share);
// "covered 87.5% of 120 lines, 90.0% of 10 functions, ..."
std::string coverage_overview(const analysis::CodeCoverage& coverage);

Report report_on(const analysis::CoverageChange& change);

}  // namespace fulcrum::present
