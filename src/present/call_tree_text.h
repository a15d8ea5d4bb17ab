#pragma once

#include "analysis/breakdown.h"
#include "present/page.h"

namespace fulcrum::present {

// The heaviest paths by `measure`, which is Times::total or Times::wait, in about `most_rows` rows.
void write_call_tree(Page& page, const analysis::Breakdown& profile, Nanos analysis::Times::*measure, size_t most_rows);

}  // namespace fulcrum::present
