// What trampolines call, in the processor's cpu/runtime/probes.S.
#pragma once

#include <cstdint>

extern "C" {
void fulcrum_probe_with_stack();
void fulcrum_probe_with_return_address();
void fulcrum_probe_loader_changed();
void fulcrum_probe_causal();
void fulcrum_probe_count_hit();
void fulcrum_run_probes(uint32_t word, uint32_t count);
}
