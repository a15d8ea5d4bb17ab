#pragma once

#include "analysis/analyse.h"
#include "analysis/coverage/coverage_change.h"
#include "analysis/diff/comparison.h"
#include "base/output.h"

namespace fulcrum::present {

// Whether one of those below wrote it.
bool is_page(const std::string& path);

// Reads the recordings, of any mode. Throws Failure.
void write_page(analysis::Request request, Output& output);
void write_diff_page(const analysis::Comparison& comparison, const std::string& before, const std::string& after,
                     Output& output);

void write_coverage_page(const analysis::Profile& profile, const analysis::CodeCoverage& coverage, Output& output);
void write_change_page(const analysis::CoverageChange& change, const std::string& before, const std::string& after,
                       Output& output);

}  // namespace fulcrum::present
