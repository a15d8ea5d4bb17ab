// The recording commands, from options to a finished file.
#pragma once

#include "base/files.h"
#include "collect/job/host_ranks.h"
#include "collect/options.h"

namespace fulcrum::collect {

struct Outcome {
    int exit_status = 0;
    int write_error = 0;  // Why the recording was cut short, or 0.
    std::string earlier_kept_as;
    std::string path;  // Not the one asked for, if another run was writing that.
    Descriptor hold;
};

// Throws CannotRun or Failure only if the program has not run.
Outcome record(const Options& options, const ShowStatus& show_status, HostRanks* ranks = nullptr);

}  // namespace fulcrum::collect
