#pragma once

#include "analysis/profile.h"
#include "present/page.h"

namespace fulcrum::present {

// How long it ran, and in how many threads.
std::string overview(const analysis::Profile& profile);

// `top` bounds the rows of each table.
std::string text_report(const analysis::Profile& profile, Screen screen, size_t top);

// The few lines that a recording command ends with.
std::string text_summary(const analysis::Profile& profile, Screen screen, const std::string& path);

}  // namespace fulcrum::present
