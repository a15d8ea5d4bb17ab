#include "analysis/stream/sites.h"

#include <utility>

#include "base/source_paths.h"

namespace fulcrum::analysis {

void Sites::begin_recording(const Catalog& catalog) {
    catalog_ = &catalog;
    by_id_.clear();
}

uint32_t Sites::index_of(Site site, size_t depth) {
    site.places.resize(std::min(site.places.size(), depth));
    const auto [entry, added] = indexes_.try_emplace(site, sites_.size());
    if (added) sites_.push_back(std::move(site));
    return entry->second;
}

Sites::Indexes Sites::indexes_of(recording::Id site) {
    constexpr size_t brief_depth = 2;
    constexpr size_t longer_depth = 5;
    const auto [known, is_new] = by_id_.try_emplace(site);
    if (!is_new) return known->second;
    const Site whole = reduce(catalog_->sites[site]);
    return known->second = {index_of(whole, brief_depth), index_of(whole, longer_depth)};
}

// Without debug info, the user's code is whatever is not in a system library or the standard library's namespaces.
Site Sites::reduce(const recording::CallSite& stack) const {
    std::vector<CodePlace> users;
    std::vector<CodePlace> others;
    // nvcc launches a kernel through a stub, which a function with the kernel's own name and line calls.
    bool calls_stub = false;
    for (const recording::Id frame : stack.frames) {
        const std::string& module = catalog_->modules[catalog_->frames[frame].module].path;
        for (const recording::Place& place : catalog_->places[frame].places) {
            const CodePlace found = {catalog_->functions[place.function].name, catalog_->files[place.file].path,
                                     place.line};
            const bool is_users = !found.file.empty()
                                      ? is_users_source(found.file)
                                      : !is_system_library(module) && !found.function.starts_with("std::") &&
                                            !found.function.starts_with("__") && found.function != "_start";
            const bool is_made_up = std::exchange(calls_stub, found.file.ends_with(".cudafe1.stub.c"));
            (is_users && !is_made_up ? users : others).push_back(found);
        }
    }
    // Below code that has lines, code that has none is most likely a vendor's library.
    if (const auto own = std::ranges::find_if(users, &CodePlace::line); own != users.end())
        users.erase(users.begin(), own);
    return {users.empty() ? others : users, !users.empty()};
}

}  // namespace fulcrum::analysis
