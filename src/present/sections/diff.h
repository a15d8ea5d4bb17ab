// What changed between two profiles.
#pragma once

#include "analysis/diff/comparison.h"
#include "present/report/report.h"

namespace fulcrum::present {

// `has_failed` is the verdict of a check, if one was asked for.
Report report_on(const analysis::Comparison& comparison, size_t top = 12, std::optional<bool> has_failed = {});

// "1.20 s to 1.50 s (+25.0%)"
std::string format_change(const analysis::Change& change);
const char* title_of(analysis::TimeKind kind);

}  // namespace fulcrum::present
