// Visits, and the begins and ends of requests.
#pragma once

#include "wire/causal/progress.h"

namespace fulcrum::runtime {

void visit(wire::ProgressPoint& point);

// Settles first, so that the thread's own time is the global one.
Nanos virtual_now();

// Returns when it began.
Nanos begin_request(wire::ProgressPoint& point);

// `began` is 0 if it is not known, and `ended` if it is now.
void end_request(wire::ProgressPoint& point, Nanos began, Nanos ended = 0);

}  // namespace fulcrum::runtime
