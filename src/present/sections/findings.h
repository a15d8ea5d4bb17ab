#pragma once

#include "analysis/results/causes.h"

namespace fulcrum::present {

// "Page faults at mesh.cpp:40 in step: 1.20 s at stake."
std::string headline_of(const analysis::Finding& finding);

}  // namespace fulcrum::present
