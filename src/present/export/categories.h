// The names that rocprof-sys gives its categories.
#pragma once

#include <array>
#include <cstddef>

#include "wire/trace/kinds.h"

namespace fulcrum::present {

// By wire::Category.
constexpr auto category_names =
    std::to_array({"host", "user", "python", "pthread", "mpi", "ucx", "shmem", "numa", "rocm_ompt_api", "kokkos",
                   "rocm_marker_api", "rocm_hip_api", "rocm_rccl_api", "cuda_api", "opencl_api", "rocm_kernel_dispatch",
                   "rocm_memory_copy", "rocm_hsa_api"});
static_assert(category_names.size() == static_cast<size_t>(wire::Category::count));

constexpr const char* category_of_samples = "timer_sampling";
constexpr const char* category_of_metrics = "process_sampling";

}  // namespace fulcrum::present
