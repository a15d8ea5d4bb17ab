// What a run used of the machine: metrics, and the perf events that were asked for.
#pragma once

#include "analysis/results/breakdown.h"
#include "recording/metric_records.h"

namespace fulcrum::analysis {

struct MetricKind {
    enum Unit : uint8_t { count, bytes, nanoseconds, hertz, microjoules };

    const char* key;    // In JSON.
    const char* title;  // In the report.
    const char* curve;  // On the timeline, where a total becomes a rate. Null if it has none.
    Unit unit;
};

// Null for one from a later release.
const MetricKind* kind_of(recording::Metric metric);

struct GaugeKind {
    const char* key;
    const char* curve;
    double per_unit;  // Of the curve.
    bool is_peak;     // Otherwise its mean is what matters.
};

const GaugeKind* kind_of(recording::Gauge gauge);

struct GaugeReadings {
    uint64_t count = 0;
    double sum = 0;
    double most = 0;
};

struct EventCounts {
    std::string name;
    uint64_t count = 0;      // The kernel's own, for the whole run.
    Breakdown sampled = {};  // Counts stand in place of processor time.
    std::map<std::string, uint64_t> by_region = {};
};

struct Usage {
    // Totals, the peaks of memory, and the mean of frequency.
    std::map<recording::Metric, uint64_t> metrics;
    std::vector<EventCounts> events;
    std::map<std::string, std::map<recording::Gauge, GaugeReadings>> gauges;  // By device.
};

}  // namespace fulcrum::analysis
