// The commands that read recordings. Each returns its exit status, or throws Failure.
#pragma once

#include "analysis/analyse.h"
#include "cli/request.h"

namespace fulcrum::cli {

// With a status line.
analysis::Profile analyse(analysis::Request request);

int run(const ReportOptions& options);
int run(const AnnotateOptions& options);
int run(const ViewOptions& options);
int run(const ExportOptions& options);
int run(const DiffOptions& options);
int run(const MergeOptions& options);

}  // namespace fulcrum::cli
