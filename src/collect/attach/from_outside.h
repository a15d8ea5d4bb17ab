// Beginning to sample processes that are already running. Nothing is loaded into them, and they are never stopped.
#pragma once

#include "collect/collector.h"

namespace fulcrum::collect {

// Each throws Failure, with the cause and the remedy.
void check_attachable(int pid);
void attach_from_outside(Collector& collector, Recorder& recorder, const Options& options);

}  // namespace fulcrum::collect
