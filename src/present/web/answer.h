#pragma once

#include "analysis/profile.h"

namespace fulcrum::present {

// A sentence, with the code that it is about if there is any.
struct Finding {
    std::string text;
    std::string file = {};
    uint32_t line = 0;
};

// What to optimise and why, most important first.
std::vector<Finding> answer_of(const analysis::Profile& profile);

}  // namespace fulcrum::present
