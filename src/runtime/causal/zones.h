// Functions with probes and named regions. Their ends divide segments, so that the time inside is a class of its own.
#pragma once

#include "runtime/thread.h"

namespace fulcrum::runtime {

// Functions that were entered deeper than `stack` have been left, by a return, a jump or an exception.
void leave_zones_below(ThreadBlock& block, uint64_t stack);

void add_region_targets(const Participant& thread, wire::Targets& found);

// As bits. A team's threads do the work of the regions that the thread which began the team is in.
uint32_t open_regions();
void share_regions(uint32_t regions, bool enters);

// What fulcrum.h calls in a causal run that names regions.
void note_for_experiment(int kind, const char* name, const void* value);

// The whole name of the region at `code`, if the run names it, and else "". The first time, the collector is asked.
const char* region_at(const char* name, const void* code);

}  // namespace fulcrum::runtime
