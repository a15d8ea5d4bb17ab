// From recordings to a profile.
#pragma once

#include "analysis/request.h"
#include "analysis/results/profile.h"
#include "analysis/stream/sink.h"

namespace fulcrum::analysis {

// Several recordings are summed. Throws Failure for one that cannot be read, or that does not go with the others,
// and for a filter that nothing passes.
Profile analyse(const Request& request);
// `sink` gets its events from the same reading.
Profile analyse(const Request& request, Symbols& symbols, Sink& sink);

// Writes one recording that reports as these do together. Returns the name under which an earlier file was kept, or "".
std::string merge(const Request& request, const std::string& path);

}  // namespace fulcrum::analysis
