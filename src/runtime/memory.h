// The runtime's only source of memory, and a way to test an address without touching it.
#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstdint>

#include "wire/syscall_x86_64.h"

namespace fulcrum::runtime {

inline char* map_private(size_t size) {
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return mapped_or_null(raw_syscall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0));
}

// rt_sigprocmask copies its eight bytes in before it rejects the operation, and no sandbox forbids it.
inline bool is_readable(uint64_t address) {
    constexpr int no_such_operation = -1;
    return address != 0 && raw_syscall(SYS_rt_sigprocmask, no_such_operation, address, nullptr, 8) == -EINVAL;
}

}  // namespace fulcrum::runtime
