#pragma once

#include "analysis/coverage/code_coverage.h"
#include "recording/writer.h"

namespace fulcrum::analysis {

// Writes what CoverageTotals has summed, so that it reads back the same.
void write_records(const CodeCoverage& sum, recording::Writer& writer);

}  // namespace fulcrum::analysis
