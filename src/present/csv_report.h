#pragma once

#include "analysis/profile.h"

namespace fulcrum::present {

// One table of the JSON report. Throws Failure, naming the tables that there are, if it has no rows.
std::string csv_report(const analysis::Profile& profile, const std::string& table);

}  // namespace fulcrum::present
