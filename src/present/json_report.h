#pragma once

#include <string>

#include "present/json_rows.h"

namespace fulcrum::present {

// The keys are a promise to scripts: add to them, but never rename or remove one. docs/report.md lists them.
Json report_of(const analysis::Profile& profile);
std::string json_report(const analysis::Profile& profile);

}  // namespace fulcrum::present
