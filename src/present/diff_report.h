#pragma once

#include "analysis/diff/comparison.h"
#include "present/json_rows.h"
#include "present/page.h"

namespace fulcrum::present {

// A few sentences on what changed.
std::vector<std::string> diff_answer(const analysis::Comparison& comparison);

std::string diff_text(const analysis::Comparison& comparison, Screen screen, size_t top);
Json diff_json(const analysis::Comparison& comparison);

// "1.20 s to 1.50 s (+25.0%)"
std::string format_change(const analysis::Change& change);
const char* title_of(analysis::TimeKind kind);

}  // namespace fulcrum::present
