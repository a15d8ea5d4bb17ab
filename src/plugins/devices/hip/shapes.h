// What a kernel needs of a multiprocessor.
#pragma once

#include "plugins/devices/hip/requests.h"

namespace fulcrum::plugins::devices {

// With what the runtime knows of the kernel, which is asked only once for each size of block.
wire::KernelShape whole_shape(const Request& request, int device);
void forget_shapes();

}  // namespace fulcrum::plugins::devices
