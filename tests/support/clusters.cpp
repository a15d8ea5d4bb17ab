#include "support/clusters.h"

namespace fulcrum::testing {

Path build_with_mpi(const std::string& mpi, const std::string& program, const Words& flags) {
    return build(program,
                 Words{(program.ends_with(".f90") ? "mpif90." : "mpicxx.") + mpi, "-g", no_tail_calls} + flags);
}

Words mpirun(const std::string& mpi, int ranks) {
    const Words options = mpi == "openmpi"
                              ? Words{"--allow-run-as-root", "--oversubscribe", "--mca", "btl", "vader,self"}
                              : Words{"-bind-to", "core"};
    return Words{"mpirun." + mpi, "-n", std::to_string(ranks)} + options;
}

Words on_two_hosts() {
    return {source_path("two_hosts.sh"), build("skewed_clock.cpp", {"g++", "-O2", "-shared", "-fPIC"})};
}

Result launch_ranks(const Words& launcher, const Words& mode, const Words& program, Path& recording) {
    recording = fresh_path("job.fulcrum");
    return run(launcher + Words{fulcrum_path()} + mode + Words{"-o", recording, "--"} + program);
}

Path of_rank(Path recording, int rank) {
    return recording.replace_extension("rank" + std::to_string(rank) + ".fulcrum");
}

Path teams(const std::string& compiler, const std::string& level) {
    return build_steady("teams.cpp", {compiler, level, "-g", "-fopenmp"});
}

std::string construct_named(const std::string& construct, const std::string& mark) {
    return "omp " + construct + " teams.cpp:" + std::to_string(line_marked("teams.cpp", mark));
}

Path kokkos_kernels() {
    return build("kernels.cpp", {"g++", "-O2", "-g", "-isystem", "/usr/include/trilinos"}, {"-ltrilinos_kokkoscore"});
}

Path installed_python(const std::string& version) { return build_folder() / "pythons" / version / "bin/python3"; }

std::vector<Path> pythons() {
    std::vector<Path> found = {"/usr/bin/python3"};
    for (const std::string& version : newer_pythons) {
        if (std::filesystem::exists(installed_python(version))) found.push_back(installed_python(version));
    }
    return found;
}

Words python_program(const Path& python, const Words& arguments) {
    return Words{"env", "PYTHONPATH=" + (build_folder() / "lib/fulcrum/python").string(), "PYTHONDONTWRITEBYTECODE=1",
                 python, source_path("interpreted.py")} +
           arguments;
}

}  // namespace fulcrum::testing
