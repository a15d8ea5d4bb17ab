// What a recording's frames are called, the same in every report, page and export.
#pragma once

#include "analysis/breakdown.h"
#include "analysis/catalog.h"

namespace fulcrum::analysis {

struct NamedPlace {
    Function function;
    recording::Id file = 0;
    uint32_t line = 0;  // 0 if it is not known.
};

// Of a sampled frame: outermost first, and never empty.
std::vector<NamedPlace> places_in(const Catalog& catalog, recording::Id frame);

// Of a frame of a call or a region.
Function called_function(const Catalog& catalog, recording::Id frame);

Annotation named_annotation(const Catalog& catalog, const recording::Annotation& annotation);

}  // namespace fulcrum::analysis
