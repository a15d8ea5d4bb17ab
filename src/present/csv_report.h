#pragma once

#include "analysis/profile.h"

namespace fulcrum::present {

// One table of the JSON report. Empty if it has no rows. Throws Failure, naming the tables, for an unknown one.
std::string csv_report(const analysis::Profile& profile, const std::string& table);

}  // namespace fulcrum::present
