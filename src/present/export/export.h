// Recordings in the formats of other tools. docs/export.md says what each holds.
#pragma once

#include "analysis/analyse.h"
#include "base/output.h"

namespace fulcrum::present {

struct Export {
    const analysis::Request& request;  // To read the events again.
    const analysis::Profile& profile;
    analysis::TimeKind time;  // For a format that holds only one.
    Output& output;
};

// Each throws Failure if the recording has nothing for it.
void export_cobertura(const Export& job);
void export_coz(const Export& job);
void export_folded(const Export& job);
void export_lcov(const Export& job);
void export_perfetto(const Export& job);
void export_pprof(const Export& job);
void export_speedscope(const Export& job);
void export_sqlite(const Export& job);

}  // namespace fulcrum::present
