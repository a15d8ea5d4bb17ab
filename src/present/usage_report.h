// Metrics and perf events.
#pragma once

#include "analysis/profile.h"
#include "present/json_rows.h"
#include "present/page.h"

namespace fulcrum::present {

void write_events(Page& page, const analysis::Usage& usage, size_t top);
void write_metrics(Page& page, const analysis::Usage& usage);
Json usage_of(const analysis::Usage& usage);

}  // namespace fulcrum::present
