// System calls that bypass libc: they leave errno alone, and no sanitizer or preloaded library sees them.
#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <type_traits>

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
    const long words[7] = {syscall_word(arguments)...};
    register long r10 asm("r10") = words[3];
    register long r8 asm("r8") = words[4];
    register long r9 asm("r9") = words[5];
    long result = 0;
    asm volatile("syscall"
                 : "=a"(result)
                 : "a"(number), "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return result;
}

// The result of mmap and its kin, or null.
inline char* mapped_or_null(long result) { return result < 0 ? nullptr : reinterpret_cast<char*>(result); }

}  // namespace fulcrum
