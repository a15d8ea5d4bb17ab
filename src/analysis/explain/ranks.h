#pragma once

#include "analysis/explain/graph.h"
#include "analysis/results/job.h"

namespace fulcrum::analysis::explain {

// Of the threads that started MPI. Wants the steps linked.
std::optional<Efficiency> efficiency_of_ranks(const Graph& graph);

}  // namespace fulcrum::analysis::explain
