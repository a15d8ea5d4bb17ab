#pragma once

#include <string>

#include "analysis/profile.h"

namespace fulcrum::present {

// The keys are a promise to scripts: add to them, but never rename or remove one. docs/report.md lists them.
std::string json_report(const analysis::Profile& profile);

}  // namespace fulcrum::present
