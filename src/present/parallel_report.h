// What a trace knows of OpenMP and Kokkos, beyond their regions.
#pragma once

#include "analysis/profile.h"
#include "present/json_rows.h"
#include "present/page.h"

namespace fulcrum::present {

void write_parallel(Page& page, const analysis::Trace& trace, size_t top);
Json parallel_of(const analysis::Trace& trace);

}  // namespace fulcrum::present
