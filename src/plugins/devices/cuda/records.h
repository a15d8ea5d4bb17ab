// CUPTI's activity records: what a device has done.
#pragma once

#include <cupti.h>

#include "plugins/devices/activity.h"

#define CUPTI(name) FULCRUM_ORIGINAL(cupti##name)

namespace fulcrum::plugins::devices {

constexpr auto cuda = wire::Backend::cuda;

CUptiResult ask_for_records();
void note_launch();
// Reports the work that a wait has seen to its end.
void collect_after_wait();
// For the end of the process. Work that has not finished is given up.
void collect_all();

}  // namespace fulcrum::plugins::devices
