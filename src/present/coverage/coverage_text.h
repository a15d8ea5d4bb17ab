#pragma once

#include "analysis/coverage/coverage_change.h"
#include "present/page.h"

namespace fulcrum::present {

// "87.5%", which is 100% only if nothing is missed. "-" if there is nothing to cover.
std::string format_percent(const analysis::Share& share);
// "87.5% of 120 lines, 90.0% of 10 functions, ..."
std::string coverage_overview(const analysis::CodeCoverage& coverage);

void write_coverage(Page& page, const analysis::CodeCoverage& coverage, size_t top);
void write_most_missed(Page& page, const analysis::CodeCoverage& coverage, size_t top);

std::vector<std::string> change_answer(const analysis::CoverageChange& change);
std::string change_text(const analysis::CoverageChange& change, Screen screen);

}  // namespace fulcrum::present
