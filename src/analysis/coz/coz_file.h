// A profile of Coz's, as tab-separated text or as JSON lines.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace fulcrum::analysis {

// Coz's plotter draws a fall in a latency point as a loss, so fulcrum writes one as a throughput point with this.
constexpr std::string_view coz_latency_suffix = " (latency)";

struct CozProfile {
    // What one experiment saw of one point. `time` over `count` is the time of a visit or a request.
    struct Measurement {
        double time;
        double count;
    };
    using Point = std::pair<std::string, bool>;                   // Its name, and whether it is of latency.
    using Series = std::map<unsigned, std::vector<Measurement>>;  // By speed-up, in percent.

    std::map<Point, std::map<std::string, Series>> points;  // And then by what was selected.
    std::map<std::string, double> samples;                  // By location.
    double began = 0;
    double runtime = 0;
    uint64_t experiments = 0;
    std::vector<size_t> bad_lines;  // Of the last text.

    void add(std::string_view text);
};

bool is_coz_profile(const std::string& path);

}  // namespace fulcrum::analysis
