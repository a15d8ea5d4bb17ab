#pragma once

#include "analysis/profile.h"
#include "present/page.h"

namespace fulcrum::present {

std::string name_of(const analysis::Opportunity& opportunity);
std::string verdict_of(const analysis::Opportunity& opportunity);

// "if parse.cpp:52 took 50% less time, each request would take 21% ± 2 less"
std::string prediction(const analysis::Opportunity& opportunity, const std::string& subject = "");

// For each progress point, at most `most` opportunities with their curves.
void write_ranking(Page& page, const analysis::Profile& profile, size_t most);

}  // namespace fulcrum::present
