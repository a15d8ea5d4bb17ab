#pragma once

#include "analysis/profile.h"
#include "present/page.h"

namespace fulcrum::present {

// The tables of locks, files and memory, for those that the trace has.
void write_resources(Page& page, const analysis::Profile& profile, const analysis::Trace& trace, size_t top);

}  // namespace fulcrum::present
