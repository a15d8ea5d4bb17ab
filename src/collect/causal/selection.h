// The code that --line and --function ask about.
#pragma once

#include "binary/place.h"
#include "collect/options.h"
#include "collect/patterns.h"

namespace fulcrum::collect {

class Selection {
public:
    // Throws Failure for a line or a pattern that is malformed.
    explicit Selection(const CausalOptions& options);

    bool empty() const { return names_.empty(); }

    // Each --line and then each --function, as the user wrote it.
    const std::vector<std::string>& names() const { return names_; }
    bool names_a_line(size_t index) const { return index < lines_.size(); }

    // Which of them `place` matches.
    std::vector<size_t> matches(const binary::Place& place) const;

private:
    struct Line {
        std::string path;
        uint32_t number;
    };

    std::vector<std::string> names_;
    std::vector<Line> lines_;
    Patterns functions_;
};

}  // namespace fulcrum::collect
