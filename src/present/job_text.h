#pragma once

#include "analysis/profile.h"
#include "present/page.h"

namespace fulcrum::present {

// One sentence, without the time.
std::string describe(const analysis::Mpi& mpi, const analysis::Lateness& lateness);
// The code to look at.
analysis::CodePlace late_code(const analysis::Mpi& mpi, const analysis::Lateness& lateness);

void write_job(Page& page, const analysis::Job& job, size_t top);

}  // namespace fulcrum::present
