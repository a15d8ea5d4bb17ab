#include "analysis/timeline/counters.h"

#include <algorithm>
#include <cmath>

namespace fulcrum::analysis {

bool Counters::merge(Point& into, const Point& point) const {
    if (point.time - into.time >= width_) return false;
    into = {into.time, point.last, std::min(into.least, point.least), std::max(into.most, point.most)};
    return true;
}

void Counters::add(uint32_t pid, std::string_view name, Nanos time, double value) {
    if (!std::isfinite(value)) return;
    std::vector<Point>& points = series_[{pid, std::string(name)}];
    const Point point = {points.empty() ? time : std::max(time, points.back().time), value, value, value};
    if (!points.empty() && merge(points.back(), point)) return;
    points.push_back(point);
    end_ = std::max(end_, time);
    if (++count_ > most_) widen();
}

void Counters::widen() {
    while (count_ > most_ / 2 && width_ <= std::min(end_, UINT64_MAX >> 8)) {
        width_ = std::max<Nanos>(2 * width_, 64);
        for (auto& [key, points] : series_) {
            size_t kept = 0;
            for (size_t i = 1; i < points.size(); ++i)
                merge(points[kept], points[i]) ? void(--count_) : void(points[++kept] = points[i]);
            points.resize(kept + 1);
        }
    }
    most_ = std::max(most_, 2 * count_);
}

}  // namespace fulcrum::analysis
