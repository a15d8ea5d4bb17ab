#include "support/clusters.h"

namespace fulcrum::testing {

Path build_with_mpi(const std::string& mpi, const std::string& program, const std::string& level) {
    return build(program, {(program.ends_with(".f90") ? "mpif90." : "mpicxx.") + mpi, level, "-g"});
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

std::vector<Path> pythons() {
    std::vector<Path> found = {"/usr/bin/python3"};
    for (const char* version : {"3.12", "3.13", "3.14", "3.15"}) {
        const Path python = Path(FULCRUM_BUILD_DIR) / "pythons" / version / "bin/python3";
        if (std::filesystem::exists(python)) found.push_back(python);
    }
    return found;
}

Words python_program(const Path& python, const Words& arguments) {
    return Words{"env", "PYTHONPATH=" + (build_folder() / "lib/fulcrum/python").string(), "PYTHONDONTWRITEBYTECODE=1",
                 python, source_path("interpreted.py")} +
           arguments;
}

}  // namespace fulcrum::testing
