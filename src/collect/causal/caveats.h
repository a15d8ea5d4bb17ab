// What only the collector can know about why an answer is missing or may be off.
#pragma once

#include "collect/causal/target_times.h"
#include "collect/machine.h"
#include "collect/recorder.h"

namespace fulcrum::collect {

void warn_of_scope(Recorder& recorder, const Scope& scope, const TargetTimes& times, bool has_points);

// `use` is of the whole machine for the time `elapsed`, and `spun` the pauses' part of it.
void warn_of_machine(Recorder& recorder, ProcessorUse use, Nanos spun, Nanos elapsed);

}  // namespace fulcrum::collect
