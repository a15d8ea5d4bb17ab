// CUPTI's activity records: what a device has done.
#pragma once

#include <cupti.h>

#include "plugins/devices/activity.h"

#define CUPTI(name) FULCRUM_ORIGINAL(cupti##name)

namespace fulcrum::plugins::devices {

constexpr auto cuda = wire::Backend::cuda;

CUptiResult ask_for_records();
// Reports what there is, and undoes `ask_for_records`.
void stop_records();
// A thread of the program's. Any other that CUPTI calls from is CUPTI's own.
void note_calling_thread();
// Reports the work that has finished, as far as CUPTI will tell.
void collect_after_wait();
// For the end of the process. Work that has not finished is given up.
void collect_all();

}  // namespace fulcrum::plugins::devices
