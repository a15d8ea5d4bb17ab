// System calls that bypass libc: they leave errno alone, and no sanitizer or preloaded library sees them.
#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <type_traits>

#include "cpu/syscall.h"

namespace fulcrum {

template <class T>
long syscall_word(T value) {
    if constexpr (std::is_null_pointer_v<T>) {
        return 0;
    } else if constexpr (std::is_pointer_v<T>) {
        return reinterpret_cast<long>(value);
    } else {
        return static_cast<long>(value);
    }
}

// Returns the result, or minus the error number.
template <class... Arguments>
long raw_syscall(long number, Arguments... arguments) {
    return enter_kernel(number, {syscall_word(arguments)...});
}

// The result of mmap and its kin, or null.
inline char* mapped_or_null(long result) { return result < 0 ? nullptr : reinterpret_cast<char*>(result); }

}  // namespace fulcrum
