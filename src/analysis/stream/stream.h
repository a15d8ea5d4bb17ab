// The one way from recordings to events.
#pragma once

#include "analysis/request.h"
#include "analysis/stream/sink.h"

namespace fulcrum::analysis {

// Fills `symbols` as it goes. Throws Failure for a recording that cannot be read.
void read_recordings(const Request& request, Symbols& symbols, const std::vector<Sink*>& sinks);

}  // namespace fulcrum::analysis
