// Building and launching the programs that use MPI, OpenMP, Kokkos and Python.
#pragma once

#include "support/profiling.h"

namespace fulcrum::testing {

// `mpi` is "openmpi" or "mpich".
Path build_with_mpi(const std::string& mpi, const std::string& program, const std::string& level = "-O2");
Words mpirun(const std::string& mpi, int ranks = 2);
// Of Open MPI, with one rank on each.
Words on_two_hosts();

// Runs `launcher` on fulcrum. `recording` gets the name that stands for all ranks' files.
Result launch_ranks(const Words& launcher, const Words& mode, const Words& program, Path& recording);

// Debian's, and those that scripts/set-up has installed.
std::vector<Path> pythons();
Words python_program(const Path& python, const Words& arguments);

}  // namespace fulcrum::testing
