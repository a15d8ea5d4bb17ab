// The points that --progress and --latency name: where they are in each module, and what became of them.
#pragma once

#include "collect/causal/code_search.h"
#include "collect/recorder.h"

namespace fulcrum::collect {

class NamedPoints {
public:
    struct Point {
        std::string text;
        bool is_latency = false;
        std::optional<SourceLine> line = {};
        size_t placed = 0;
        size_t without_room = 0;
        size_t inlined = 0;  // Calls whose latency cannot be measured.
        bool has_file = false;
        uint32_t next_with_code = 0;
    };
    struct Sites {
        std::vector<CodeSearch::Function> functions;
        std::vector<uint64_t> addresses;  // Of lines and inlined calls.
    };

    // Throws Failure for a point that is malformed, or for too many.
    explicit NamedPoints(const CausalOptions& options);

    // Those for latency come first. Numbers below are places in this list, counted from 1.
    const std::vector<Point>& all() const { return points_; }
    bool empty() const { return points_.empty(); }

    Sites find(uint8_t number, CodeSearch& search);
    void note_outcome(uint8_t number, bool placed);
    void warn_of_missing(Recorder& recorder) const;

private:
    void add(const std::string& text, bool is_latency);
    std::string why_missing(const Point& point) const;

    std::vector<Point> points_;
    bool saw_lines_ = false;
};

}  // namespace fulcrum::collect
