// The commands that show a running process as it is now.
#pragma once

#include "cli/request.h"

namespace fulcrum::cli {

int run(const TopOptions& options);
int run(const DumpOptions& options);

}  // namespace fulcrum::cli
