// When each process had some thread in one of the named regions.
#pragma once

#include <map>
#include <span>

#include "analysis/request.h"
#include "base/text.h"

namespace fulcrum::present {

class RegionTimes {
public:
    // Both ends are in it.
    struct Stretch {
        Nanos from;
        Nanos to;
    };

    // Reads the recordings. Throws Failure.
    RegionTimes(const analysis::Request& request, const Words& names);

    // The names of which there was no region.
    const Words& unmet() const { return unmet_; }

    std::span<const Stretch> meeting(uint32_t pid, Stretch wanted) const;
    bool has(uint32_t pid, Nanos time) const { return !meeting(pid, {time, time}).empty(); }
    bool any_has(Nanos time) const;

private:
    std::map<uint32_t, std::vector<Stretch>> by_pid_;  // In order, and apart.
    Words unmet_;
};

}  // namespace fulcrum::present
