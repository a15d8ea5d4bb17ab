#pragma once

#include "present/report/report.h"

namespace fulcrum::present {

// One table of the report's data. Empty if it has no rows. Throws Failure, naming the tables, for an unknown one.
std::string csv_text(const Report& report, const std::string& table);
// Quoted, and safe from being run as a formula.
std::string csv_cell(const std::string& text);

}  // namespace fulcrum::present
