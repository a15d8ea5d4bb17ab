#pragma once

#include <functional>

#include "analysis/profile.h"

namespace fulcrum::analysis {

struct Request {
    std::vector<std::string> paths;
    bool call_tree = true;
    // Gets the share of the work done so far.
    std::function<void(double)> advanced = [](double) {};
};

// Several recordings are summed. Throws Failure for one that cannot be read, or that does not go with the others.
Profile analyse(const Request& request);

}  // namespace fulcrum::analysis
