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

// Plays ROCm's libraries.
inline Path rocm() { return build("rocm_stand_in.cpp", {"g++", "-O2", "-shared", "-fPIC"}); }

inline Path ranges_of_roctx() { return build("ranges.cpp", {"g++", "-O2", "-g", no_tail_calls}, {rocm()}); }
inline Path ranges_of_nvtx() {
    return build("ranges.cpp", {"g++", "-O2", "-g", no_tail_calls, "-DWITH_NVTX", "-isystem", cuda_headers()});
}

}  // namespace fulcrum::testing
