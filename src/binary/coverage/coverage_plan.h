// Plans the coverage of a module.
#pragma once

#include "binary/coverage/source_counts.h"

namespace fulcrum::binary {

struct CoveragePlan {
    std::vector<uint8_t> bytes;  // A wire::Plan, or nothing.
    Formulas formulas;
    SourceCounts counts;
    std::vector<std::pair<std::string, Obstacle>> skipped;  // Functions that are wanted and could get no probes.
};

CoveragePlan plan_coverage(const CodeMap& map, SourceLayout& layout, const SourceCounter::Choice& choice);

}  // namespace fulcrum::binary
