// The waits of coroutines and greenlets, by the chain of calls that was suspended.
#pragma once

#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class AwaitTotals final : public Analysis {
public:
    Events begin_recording(const Recording& recording) override;
    void await(const recording::Await& wait) override;
    void finish(Profile& profile) override;

private:
    AwaitChain& chain_of(const recording::CallSite& site);

    const Catalog* catalog_ = nullptr;
    std::map<Site, AwaitChain> chains_;
    std::unordered_map<recording::Id, AwaitChain*> by_site_;
};

}  // namespace fulcrum::analysis
