#pragma once

#include <cstddef>
#include <cstdint>

namespace fulcrum::plugins::mpi {

// Handles are aligned pointers in Open MPI, and numbers in MPICH.
struct HandleHash {
    size_t operator()(uint64_t handle) const { return handle * 0x9e3779b97f4a7c15 >> 32; }
    size_t operator()(const void* handle) const { return (*this)(reinterpret_cast<uint64_t>(handle)); }
};

}  // namespace fulcrum::plugins::mpi
