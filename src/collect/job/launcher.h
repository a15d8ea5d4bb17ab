// What mpirun and srun tell the processes that they start.
#pragma once

#include <optional>
#include <string_view>

#include "recording/job_records.h"

namespace fulcrum::collect {

struct RankPlace {
    recording::Rank record;
    int launcher = 0;  // The pid of the launcher's process on this host, if it was found.
};

// Empty unless the process is one of several ranks, or a descendant of one.
std::optional<RankPlace> rank_of(int pid);

// By the name of its file.
bool is_launcher(std::string_view name);

}  // namespace fulcrum::collect
