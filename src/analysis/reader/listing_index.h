// Finds a frame's instruction in the machine code that a recording holds.
#pragma once

#include "analysis/reader/catalog.h"

namespace fulcrum::analysis {

class ListingIndex {
public:
    struct Position {
        const recording::Listing* listing = nullptr;
        uint32_t index = 0;
    };

    explicit ListingIndex(const Catalog& catalog) : catalog_(catalog) {
        for (const recording::Listing& listing : catalog.listings) {
            for (uint32_t i = 0; i < listing.instructions.size(); ++i)
                positions_[{listing.module, listing.start + listing.instructions[i].offset}] = {&listing, i};
        }
    }

    // With no listing if there is none.
    Position of(recording::Id id) const {
        const recording::Frame& frame = catalog_.frames[id];
        const auto found = positions_.find({frame.module, frame.address});
        return found != positions_.end() ? found->second : Position();
    }

private:
    const Catalog& catalog_;
    std::map<std::pair<recording::Id, uint64_t>, Position> positions_;
};

}  // namespace fulcrum::analysis
