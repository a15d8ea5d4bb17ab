// Time and processor number straight from the kernel, unseen by sanitizers and by libraries that fake the time.
#pragma once

#include "wire/basics.h"

namespace fulcrum::runtime {

void find_vdso_functions();

Nanos now();
Nanos thread_processor_time();
unsigned current_processor();

}  // namespace fulcrum::runtime
