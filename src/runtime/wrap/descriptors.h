#pragma once

#include "runtime/causal/participant.h"

namespace fulcrum::runtime {

// Its number is about to stand for something else, or for nothing.
void before_close(int descriptor, Site site);

}  // namespace fulcrum::runtime
