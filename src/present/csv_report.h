#pragma once

#include "analysis/profile.h"

namespace fulcrum::present {

// One table of the JSON report. Empty if it has no rows. Throws Failure, naming the tables, for an unknown one.
std::string csv_report(const analysis::Profile& profile, const std::string& table);

// Quoted, and safe from being run as a formula.
std::string csv_cell(const std::string& text);

}  // namespace fulcrum::present
