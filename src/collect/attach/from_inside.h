// Bringing a running process and its descendants into a run that needs the runtime.
#pragma once

#include "collect/attach/guardian.h"
#include "collect/collector.h"

namespace fulcrum::collect {

// Throws Failure, with the cause and the remedy, if none can join. Asks `is_called_off` between
// processes.
void attach_from_inside(Collector& collector, Recorder& recorder, Guardian& guardian, const Options& options,
                        const std::function<bool()>& is_called_off);

}  // namespace fulcrum::collect
