// Which sources each mode has.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

Pace pace_of(const Options& options);

// `events` are those of --event.
Sources sources_of(Run& run, const std::vector<EventCode>& events);

}  // namespace fulcrum::collect
