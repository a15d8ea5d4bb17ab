// The commands that record. Each returns its exit status.
#pragma once

#include "cli/request.h"
#include "compat/compat.h"

namespace fulcrum::cli {

int run(const collect::Options& given, const compat::Recorded& recorded = {}, bool summarises = true);
int run(const ListOptions& options);

}  // namespace fulcrum::cli
