// Cuts a block of calls to a stretch of time, so that nothing which reads blocks need know of filters.
#pragma once

#include "analysis/reader/placed.h"
#include "recording/records.h"

namespace fulcrum::analysis {

Nanos end_of(const recording::CallBlock& block);

// Calls that began before `from` are open at its start, and those that go on past `to` are cut there.
recording::CallBlock cut_to(const recording::CallBlock& block, Nanos from, Nanos to);

void retime(recording::CallBlock& block, TimeMap map);

}  // namespace fulcrum::analysis
