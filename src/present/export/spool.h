// Sorts text that comes mixed into its lanes, in bounded memory, by way of a temporary file.
#pragma once

#include <vector>

#include "base/output.h"

namespace fulcrum::present {

class Spool {
public:
    // Both throw Failure.
    void add(size_t lane, std::string_view text);
    void copy(size_t lane, Output& output) const;

    size_t lanes() const { return lanes_.size(); }
    bool has(size_t lane) const {
        return lane < lanes_.size() && !(lanes_[lane].held.empty() && lanes_[lane].pieces.empty());
    }

private:
    struct Lane {
        std::vector<std::pair<off_t, size_t>> pieces;
        std::string held;
    };

    void spill();

    std::vector<Lane> lanes_;
    size_t held_ = 0;
    Descriptor file_;
    off_t end_ = 0;
};

}  // namespace fulcrum::present
