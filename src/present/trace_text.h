// The tables of a trace's calls and regions.
#pragma once

#include "analysis/profile.h"
#include "present/page.h"

namespace fulcrum::present {

std::string trace_overview(const analysis::Profile& profile, const analysis::Trace& trace);

// The functions with the most time of their own, for the summary after a recording.
void write_hottest_calls(Page& page, const analysis::Profile& profile, size_t top);

void write_trace(Page& page, const analysis::Profile& profile, const analysis::Trace& trace, size_t top);

}  // namespace fulcrum::present
