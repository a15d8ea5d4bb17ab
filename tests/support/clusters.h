// Building and launching the programs that use MPI, OpenMP, Kokkos and Python.
#pragma once

#include "support/profiling.h"

namespace fulcrum::testing {

// `mpi` is "openmpi" or "mpich".
Path build_with_mpi(const std::string& mpi, const std::string& program, const Words& flags = {"-O2"});
Words mpirun(const std::string& mpi, int ranks = 2);
// Of Open MPI, with one rank on each.
Words on_two_hosts();

// Runs `launcher` on fulcrum. `recording` gets the name that stands for all ranks' files.
Result launch_ranks(const Words& launcher, const Words& mode, const Words& program, Path& recording);

Path of_rank(Path recording, int rank);

Path teams(const std::string& compiler, const std::string& level = "-O2");
// What a trace calls the construct on that line of teams.cpp.
std::string construct_named(const std::string& construct, const std::string& mark);
Path kokkos_kernels();

// It may not be there.
Path installed_python(const std::string& version);
inline const Words newer_pythons = {"3.12", "3.13", "3.14", "3.15"};
// Debian's, and those that scripts/set-up has installed.
std::vector<Path> pythons();
Words python_program(const Path& python, const Words& arguments);

}  // namespace fulcrum::testing
