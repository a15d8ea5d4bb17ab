#pragma once

#include "analysis/results/breakdown.h"

namespace fulcrum::present {

// Of a function or a region, with a star if its figures are partial.
std::string marked_name(const analysis::Function& function);

}  // namespace fulcrum::present
