// The kernels and copies that a program gives to HSA itself, or through OpenMP's offloading.
#pragma once

#include "plugins/devices/hsa/queues.h"

namespace fulcrum::plugins::devices {

// As the program asks for a kernel's object, which it must do to launch it.
void note_kernel(hsa_executable_symbol_t kernel, uint64_t object);

DeviceKind kind_of_copy(const void* to, const void* from);

// Both return whether it is time to collect.
bool add_kernels(Dispatches dispatches, uint32_t launch);
bool add_copy(wire::DeviceWork work, Watch watched);
void collect_hsa_work();

}  // namespace fulcrum::plugins::devices
