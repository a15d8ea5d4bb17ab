// Takes out the probes of coverage that have been hit, in this process or in any other of the run.
#pragma once

#include "wire/trace/plan.h"

namespace fulcrum::runtime {

// While the module's code and its image are writable, and before any thread runs them.
void leave_out_known_probes(const wire::ImageHead& image);

// From a probe, anywhere in the program. The first two arguments are whatever the program had in those registers.
void take_out_probe(uint64_t, uint64_t, const wire::ImageHead& image, uint32_t index) asm("fulcrum_take_out_probe");

}  // namespace fulcrum::runtime
