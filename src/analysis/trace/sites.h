// Reduces the stacks of call sites to the places in them that the user can change.
#pragma once

#include "analysis/catalog.h"
#include "analysis/trace/trace.h"

namespace fulcrum::analysis {

// Who did an operation, and where.
struct Actor {
    size_t thread;
    size_t site;
    size_t longer_site;
    recording::Id image;
    uint32_t pid;
    bool is_selected;  // By the filter.
};

class Sites {
public:
    explicit Sites(std::vector<Site>& sites) : sites_(sites) {}

    void begin_recording(const Catalog& catalog);
    struct Indexes {
        size_t brief;
        size_t longer;
    };
    Indexes indexes_of(recording::Id site);

private:
    Site reduce(const recording::CallSite& stack) const;
    size_t index_of(Site site, size_t depth);

    std::vector<Site>& sites_;
    std::map<Site, size_t> indexes_ = {{{}, 0}};
    const Catalog* catalog_ = nullptr;
    std::unordered_map<recording::Id, Indexes> by_id_;
};

}  // namespace fulcrum::analysis
