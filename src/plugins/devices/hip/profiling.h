#pragma once

#include "plugins/devices/activity.h"

namespace fulcrum::plugins::devices {

// Has HIP give each kernel a completion signal, as it does for AMD's own tracer.
void ask_for_signals(wire::Library library);

}  // namespace fulcrum::plugins::devices
