// For a table whose rows are written as calls end, and refer to callers that have not ended yet.
#pragma once

#include <vector>

#include "analysis/stream/events.h"

namespace fulcrum::present {

class OpenCalls {
public:
    struct Ids {
        uint64_t own;
        uint64_t caller;  // 0 for none.
    };

    void enter(const analysis::Call& call, uint64_t id) {
        if (call.track() >= by_track_.size()) by_track_.resize(call.track() + 1);
        by_track_[call.track()].push_back(id);
    }

    Ids leave(const analysis::Call& call) {
        std::vector<uint64_t>& open = by_track_[call.track()];
        const uint64_t own = open.back();
        open.pop_back();
        return {own, open.empty() ? 0 : open.back()};
    }

private:
    std::vector<std::vector<uint64_t>> by_track_;
};

}  // namespace fulcrum::present
