#pragma once

#include "analysis/analyse.h"
#include "analysis/events/event.h"

namespace fulcrum::analysis {

// Streams the recordings' events to `sink`, one recording after another, and fills `symbols` as it goes.
void replay(const Request& request, Symbols& symbols, EventSink& sink);

}  // namespace fulcrum::analysis
