#include "analysis/trace/sites.h"

#include "base/source_paths.h"

namespace fulcrum::analysis {

void Sites::begin_recording(const Catalog& catalog) {
    catalog_ = &catalog;
    by_id_.clear();
}

size_t Sites::index_of(recording::Id site) {
    const auto [known, is_new] = by_id_.try_emplace(site);
    if (!is_new) return known->second;
    const auto [entry, added] = indexes_.try_emplace(reduce(catalog_->sites[site]), sites_.size());
    if (added) sites_.push_back(entry->first);
    return known->second = entry->second;
}

// Without debug info, the user's code is whatever is not in a system library or the standard library's namespaces.
Site Sites::reduce(const recording::CallSite& stack) const {
    std::vector<CodePlace> users;
    std::vector<CodePlace> others;
    for (const recording::Id frame : stack.frames) {
        const std::string& module = catalog_->modules[catalog_->frames[frame].module].path;
        for (const recording::Place& place : catalog_->places[frame].places) {
            const CodePlace found = {catalog_->functions[place.function].name, catalog_->files[place.file].path,
                                     place.line};
            const bool is_users = !found.file.empty()
                                      ? is_users_source(found.file)
                                      : !is_system_library(module) && !found.function.starts_with("std::") &&
                                            !found.function.starts_with("__") && found.function != "_start";
            (is_users ? users : others).push_back(found);
        }
    }
    std::vector<CodePlace>& chosen = users.empty() ? others : users;
    chosen.resize(std::max<size_t>(chosen.size(), 2));
    return {chosen[0], chosen[1]};
}

}  // namespace fulcrum::analysis
