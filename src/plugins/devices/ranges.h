// The ranges of NVTX and ROCTx that have a number, and so need not nest.
#pragma once

#include "plugins/plugin.h"

namespace fulcrum::plugins::devices {

void start_range(uint64_t number, const char* name, wire::Category category = wire::Category::user);
void end_range(uint64_t number);

}  // namespace fulcrum::plugins::devices
