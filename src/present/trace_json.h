#pragma once

#include "present/json_rows.h"

namespace fulcrum::present {

// The keys that a trace adds to a report.
Json trace_of(const analysis::Profile& profile, const analysis::Trace& trace);

}  // namespace fulcrum::present
