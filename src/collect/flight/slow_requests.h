// Makes an incident of each request that takes longer than --save-above.
#pragma once

#include "collect/source.h"
#include "recording/request_pairs.h"
#include "wire/explain/step_ring.h"

namespace fulcrum::collect {

class SlowRequests {
public:
    explicit SlowRequests(Run& run) : run_(run), threshold_(run.options.explain->save_above) {}

    void add(recording::Id strand, const wire::Step& step) {
        if (threshold_ != 0 &&
            (step.kind == wire::StepKind::request_began || step.kind == wire::StepKind::request_ended))
            waiting_.emplace_back(strand, step);
    }
    // Every ring has been read since `time`.
    void settle(Nanos time);

private:
    void take(recording::Id strand, const wire::Step& step);

    Run& run_;
    Nanos threshold_;
    std::vector<std::pair<recording::Id, wire::Step>> waiting_;
    std::map<uint32_t, recording::RequestPairs> by_point_;
};

}  // namespace fulcrum::collect
