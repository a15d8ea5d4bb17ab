// The runtime's only source of memory, and a way to test an address without touching it.
#pragma once

#include <linux/futex.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdint>

#include "wire/basics.h"
#include "wire/syscall.h"

namespace fulcrum::runtime {

// Grown from one unlocked page, so that it stays out of the allowance of a program that has called mlockall.
inline char* map_private(size_t size) {
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char* seed = mapped_or_null(raw_syscall(SYS_mmap, nullptr, page_size(), PROT_READ | PROT_WRITE, flags, -1, 0));
    if (seed == nullptr || size <= page_size()) return seed;
    raw_syscall(SYS_munlock, seed, page_size());
    char* grown = mapped_or_null(raw_syscall(SYS_mremap, seed, page_size(), size, MREMAP_MAYMOVE));
    if (grown == nullptr) raw_syscall(SYS_munmap, seed, page_size());
    return grown;
}

// rt_sigprocmask copies its eight bytes in before it rejects the operation, and no sandbox forbids it.
inline bool is_readable(uint64_t address) {
    constexpr int no_such_operation = -1;
    return address != 0 && raw_syscall(SYS_rt_sigprocmask, no_such_operation, address, nullptr, 8) == -EINVAL;
}

// The kernel adds 0 to the aligned word, and wakes nobody.
inline bool is_writable(uint64_t address) {
    uint32_t unawaited = 0;
    return raw_syscall(SYS_futex, &unawaited, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
                       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0x7ff)) >= 0;
}

// A wrapper must pass a bad pointer on, for the kernel to answer EFAULT.
inline bool is_readable(const void* pointer) { return is_readable(reinterpret_cast<uint64_t>(pointer)); }

}  // namespace fulcrum::runtime
