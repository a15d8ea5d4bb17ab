#include "analysis/totals/await_totals.h"

#include "base/source_paths.h"

namespace fulcrum::analysis {

Events AwaitTotals::begin_recording(const Recording& recording) {
    catalog_ = &recording.catalog();
    by_site_.clear();
    return {Event::awaits};
}

AwaitChain& AwaitTotals::chain_of(const recording::CallSite& site) {
    Site chain;
    for (const recording::Id frame : site.frames) {
        for (const recording::Place& place : catalog_->places[frame].places)
            chain.places.push_back(
                {catalog_->functions[place.function].name, catalog_->files[place.file].path, place.line});
    }
    const auto own = std::ranges::find_if(chain.places, [](const CodePlace& one) { return is_users_source(one.file); });
    return chains_.try_emplace(chain, AwaitChain{chain, own != chain.places.end() ? *own : chain.innermost()})
        .first->second;
}

void AwaitTotals::await(const recording::Await& wait) {
    AwaitChain*& chain = by_site_[wait.site];
    if (chain == nullptr) chain = &chain_of(catalog_->sites[wait.site]);
    chain->waits.add(wait.duration);
    chain->longest = std::max(chain->longest, wait.duration);
    chain->unfinished += wait.unfinished ? 1 : 0;
}

void AwaitTotals::finish(Profile& profile) {
    if (!profile.trace) return;
    for (auto& [site, chain] : chains_) profile.trace->awaits.push_back(std::move(chain));
}

}  // namespace fulcrum::analysis
