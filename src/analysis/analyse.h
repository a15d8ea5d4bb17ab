#pragma once

#include <functional>

#include "analysis/profile.h"

namespace fulcrum::analysis {

struct Request {
    std::vector<std::string> paths;
    Filter filter = {};
    bool call_tree = true;
    // Gets the share of the work done so far.
    std::function<void(double)> advanced = [](double) {};

    std::function<void(double)> progress_in(size_t recording) const {
        return [this, recording](double share) {
            advanced((static_cast<double>(recording) + share) / static_cast<double>(paths.size()));
        };
    }
};

// Several recordings are summed. Throws Failure for one that cannot be read, or that does not go with the others,
// and for a filter that nothing passes.
Profile analyse(const Request& request);

// Writes one recording that reports as these do together. Returns the name under which an earlier file was kept, or "".
std::string merge(const Request& request, const std::string& path);

}  // namespace fulcrum::analysis
