// What the formats of coverage have in common.
#pragma once

#include "present/export/export.h"

namespace fulcrum::present {

// Throws Failure if the recording has none.
const analysis::CodeCoverage& coverage_with_lines(const analysis::Profile& profile, const char* format);

// Overloads have one name, and readers would take them for one function.
std::vector<std::pair<std::string, const analysis::CoveredFunction*>> uniquely_named(
    const analysis::CodeCoverage& coverage, const analysis::CoveredFile& file);

}  // namespace fulcrum::present
