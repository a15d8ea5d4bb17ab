// Fills in what no wrapper could record, and then moves all the steps into the graph.
#pragma once

#include "analysis/explain/graph.h"

namespace fulcrum::analysis::explain {

// Groups strands into images and processes, and gives an end to each that was killed or outlived the recording.
void complete_lives(Graph& graph);

// Adds a step wherever samples show a thread spinning, and a moment in each thread that it may have been waiting for.
void add_spins(Graph& graph);

// Wants the processes.
void gather_steps(Graph& graph);

}  // namespace fulcrum::analysis::explain
