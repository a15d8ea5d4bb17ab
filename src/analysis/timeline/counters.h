// Counters over time, in bounded memory. Once there are too many values, a slice of time keeps its extremes and its
// last.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "wire/basics.h"

namespace fulcrum::analysis {

class Counters {
public:
    struct Point {
        Nanos time = 0;
        double last = 0;
        double least = 0;
        double most = 0;
    };
    using Series = std::map<std::pair<uint32_t, std::string>, std::vector<Point>>;  // By process and name.

    void add(uint32_t pid, std::string_view name, Nanos time, double value);

    const Series& series() const { return series_; }
    Nanos width() const { return width_; }

private:
    bool merge(Point& into, const Point& point) const;
    void widen();

    size_t most_ = 50'000;
    size_t count_ = 0;
    Nanos width_ = 0;
    Nanos end_ = 0;
    Series series_;
};

}  // namespace fulcrum::analysis
