// A report for a reader at a terminal.
#pragma once

#include "present/formats/text_writer.h"
#include "present/report/report.h"

namespace fulcrum::present {

std::string text_of(const Report& report, Screen screen);

// The few lines that a recording command ends with.
std::string text_summary(const analysis::Profile& profile, Screen screen, const std::string& path);

}  // namespace fulcrum::present
