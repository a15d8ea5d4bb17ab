// How opportunities are named and put into words.
#pragma once

#include "analysis/results/opportunity.h"

namespace fulcrum::present {

const char* key_of(analysis::Goal goal);
const char* key_of(estimate::Verdict verdict);
std::string name_of(const analysis::Opportunity& opportunity);
std::string verdict_of(const analysis::Opportunity& opportunity);
// What a gain is a gain in: "a run", or "each \"round\"".
std::string unit_of(const analysis::Opportunity& opportunity);
// "if parse.cpp:52 took 50% less time, each request would take 21% ± 2 less"
std::string prediction(const analysis::Opportunity& opportunity, const std::string& subject = "");

}  // namespace fulcrum::present
