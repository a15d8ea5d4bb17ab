// Recordings in the formats of other tools. docs/export.md says what each holds.
#pragma once

#include "analysis/analyse.h"
#include "base/output.h"

namespace fulcrum::present {

struct Selection;

struct Export {
    const analysis::Request& request;
    std::optional<analysis::TimeKind> time;  // For a format that holds only one. By default the recording's usual one.
    Output& output;
    // For files that will be joined: what is added to every time, and a number that no other of them has.
    Nanos origin = 0;
    uint32_t part = 0;
    const Selection* selection = nullptr;  // Only for perfetto and rocpd.

    // For the formats that hold events. Throws Failure for a recording that has none.
    analysis::Profile stream_to(analysis::Sink& sink, analysis::Symbols& symbols, const char* format) const;
};

// Each reads the recordings and returns their profile. It throws Failure if they have nothing for it.
analysis::Profile export_cobertura(const Export& job);
analysis::Profile export_coz(const Export& job);
analysis::Profile export_folded(const Export& job);
analysis::Profile export_lcov(const Export& job);
analysis::Profile export_perfetto(const Export& job);
analysis::Profile export_pprof(const Export& job);
analysis::Profile export_rocpd(const Export& job);
analysis::Profile export_speedscope(const Export& job);
analysis::Profile export_sqlite(const Export& job);

}  // namespace fulcrum::present
