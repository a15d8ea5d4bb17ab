#pragma once

#include "support/profiling.h"

namespace fulcrum::testing {

// On PoCL, with one thread for the device, so that the host has a processor to itself.
inline Words offload(const Words& arguments, const std::string& threads = "1") {
    return Words{"env", "POCL_MAX_PTHREAD_COUNT=" + threads, "POCL_CACHE_DIR=" + (scratch() / "pocl").string(),
                 "OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd",
                 build("offload.cpp", {"g++", "-O2", "-g", no_tail_calls}, {"-lOpenCL"})} +
           arguments;
}

// A vendor's library is known by its name.
inline Path stand_in(const std::string& source, const std::string& name, const Words& libraries = {},
                     const Words& flags = {}) {
    const Path library = build(source, Words{"g++", "-O2", "-shared", "-fPIC"} + flags, libraries);
    const Path named = library.parent_path() / name;
    if (!std::filesystem::exists(named)) std::filesystem::copy_file(library, named);
    return named;
}

inline Path hsa() { return stand_in("hsa_stand_in.cpp", "libhsa-runtime64.so"); }
inline Path rocm() { return stand_in("rocm_stand_in.cpp", "libamdhip64.so", {hsa()}); }

inline Path hip_calls() { return build("hip_calls.cpp", {"g++", "-O2", "-g", no_tail_calls}, {rocm()}); }
inline Path hsa_calls() { return build("hsa_calls.cpp", {"g++", "-O2", "-g", no_tail_calls}, {hsa()}); }

inline Path cuda_library() {
    Path library = stand_in("cuda_stand_in.cpp", "libcupti.so.13", {}, {"-isystem", cuda_headers()});
    must({"ln", "-sf", library, library.parent_path() / "libnvidia-ml.so.1"});
    return library;
}
inline std::string cuda_path() { return "LD_LIBRARY_PATH=" + cuda_library().parent_path().string(); }
inline Words cuda_loops(const Words& arguments) {
    return Words{build_steady("cuda_loops.cpp", {"g++", "-O2", "-g"}, {cuda_library()})} + arguments;
}

inline Path ranges_of_roctx() { return build("ranges.cpp", {"g++", "-O2", "-g", no_tail_calls}, {rocm()}); }
inline Path ranges_of_nvtx() {
    return build("ranges.cpp", {"g++", "-O2", "-g", no_tail_calls, "-DWITH_NVTX", "-isystem", cuda_headers()});
}

}  // namespace fulcrum::testing
