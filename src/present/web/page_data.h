// The parts of a profile's page. web/src/data reads each in the same order.
#pragma once

#include "analysis/results/profile.h"
#include "analysis/timeline/timeline.h"
#include "present/web/html.h"

namespace fulcrum::present {

Json timeline_tables(const analysis::Timeline& timeline, const analysis::Profile& profile);
void add_timeline_columns(const analysis::Timeline& timeline, Detail& detail);

Json explanation_tables(const analysis::Explanation& explanation, const analysis::Timeline& timeline);
void add_replay_columns(const analysis::Explanation& explanation, Detail& detail);

}  // namespace fulcrum::present
