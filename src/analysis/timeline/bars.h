// The bars of a timeline, in bounded memory. Once there are too many, short ones that are close become one.
#pragma once

#include <vector>

#include "wire/basics.h"

namespace fulcrum::analysis {

class Bars {
public:
    struct Bar {
        Nanos from = 0;
        Nanos to = 0;
        uint32_t label = 0;  // Of a merged one, the label that had the most time.
        uint32_t details = 0;
        uint32_t count = 1;
        bool is_mixed = false;
        Nanos lead = 0;  // Of its label over the others, as in Boyer and Moore's majority vote.
        Nanos gaps = 0;  // Between the bars that were merged.
    };
    using Row = std::vector<Bar>;

    static constexpr uint32_t deepest = 200;

    explicit Bars(size_t most) : most_(most) {}

    // A row's bars must come in order.
    void add(uint32_t track, uint32_t depth, Bar bar);
    // For bars that may overlap: into the first row that has room.
    void stack(uint32_t track, Bar bar);

    // By track and depth.
    const std::vector<std::vector<Row>>& tracks() const { return tracks_; }
    Nanos width() const { return width_; }  // No longer bar was merged.
    bool is_too_deep() const { return is_too_deep_; }

private:
    bool merge(Bar& into, const Bar& bar) const;
    void widen();

    size_t most_;
    size_t count_ = 0;
    Nanos width_ = 0;
    Nanos end_ = 0;
    bool is_too_deep_ = false;
    std::vector<std::vector<Row>> tracks_;
};

}  // namespace fulcrum::analysis
