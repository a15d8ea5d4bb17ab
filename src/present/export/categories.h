// What kind of thing a call is, by the names that rocprof-sys gives its categories.
#pragma once

#include <array>

#include "analysis/stream/symbols.h"

namespace fulcrum::present {

enum class Category : uint8_t {
    host,
    user,
    python,
    pthread,
    mpi,
    ucx,
    shmem,
    numa,
    openmp,
    hip,
    rccl,
    cuda,
    opencl,
    kernel,
    copy
};

constexpr auto category_names =
    std::to_array({"host", "user", "python", "pthread", "mpi", "ucx", "shmem", "numa", "ompt", "rocm_hip_api",
                   "rocm_rccl_api", "cuda_api", "opencl_api", "rocm_kernel_dispatch", "rocm_memory_copy"});

Category category_of(const analysis::Symbols::Function& function, bool is_region);

}  // namespace fulcrum::present
