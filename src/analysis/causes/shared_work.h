// Work that several threads or ranks share, and how unevenly.
#pragma once

#include "analysis/causes/stakes.h"

namespace fulcrum::analysis {

class SharedWork {
public:
    struct Member {
        Nanos time = 0;
        uint64_t samples = 0;
        std::map<uint32_t, Nanos> by_place;
    };
    struct Unevenness {
        uint32_t busiest = 0;
        Nanos most = 0;
        Nanos mean = 0;
        Nanos excess = 0;    // 0 if it may be chance.
        uint32_t place = 0;  // Where the busiest is furthest above the mean.
    };

    void add(uint32_t member, uint32_t place, Nanos time);
    // Leaves out those with another job, such as handing out the work: they never ran the function that is uneven.
    void keep_alike(const Symbols& symbols);
    // `size` counts those that had no share too.
    Unevenness unevenness(size_t size) const;

    std::map<uint32_t, Member> members;
};

}  // namespace fulcrum::analysis
