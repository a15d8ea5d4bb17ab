// Reduces the stacks of call sites to the places in them that the user can change.
#pragma once

#include "analysis/reader/catalog.h"
#include "analysis/results/breakdown.h"

namespace fulcrum::analysis {

class Sites {
public:
    explicit Sites(std::vector<Site>& sites) : sites_(sites) {}

    void begin_recording(const Catalog& catalog);
    struct Indexes {
        uint32_t brief;
        uint32_t longer;
    };
    Indexes indexes_of(recording::Id site);

private:
    Site reduce(const recording::CallSite& stack) const;
    uint32_t index_of(Site site, size_t depth);

    std::vector<Site>& sites_;
    std::map<Site, uint32_t> indexes_ = {{{}, 0}};
    const Catalog* catalog_ = nullptr;
    std::unordered_map<recording::Id, Indexes> by_id_;
};

}  // namespace fulcrum::analysis
