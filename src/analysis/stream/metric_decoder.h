// Turns readings of metrics into curves: a total becomes a rate. Curves that never leave zero are left out.
#pragma once

#include <set>

#include "analysis/stream/decoder.h"

namespace fulcrum::analysis {

class MetricDecoder {
public:
    explicit MetricDecoder(const Decoding& decoding);

    void take(const recording::Metrics& reading);

private:
    void add_point(const std::string& name, Nanos time, double value) const;
    void draw(const recording::MetricValue& reading, Nanos since, Nanos now);
    void draw(const recording::InterfaceReading& reading, Nanos since, Nanos now);

    const Decoding& decoding_;
    std::string owner_;
    bool draws_;
    std::map<recording::Metric, uint64_t> totals_;
    std::map<std::string, recording::InterfaceReading> interfaces_;
    std::set<recording::Metric> shown_;
    std::optional<Nanos> last_;
};

}  // namespace fulcrum::analysis
