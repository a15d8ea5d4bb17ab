// The instruction that makes a system call. wire/syscall.h is the way to use it.
#pragma once

#include <array>

namespace fulcrum {

[[gnu::always_inline]] inline long enter_kernel(long number, std::array<long, 6> words) {
    // No call may come between the registers and the instruction, and a sanitizer adds one to each read of `words`.
    const long a = words[0];
    const long b = words[1];
    const long c = words[2];
    const long d = words[3];
    const long e = words[4];
    const long f = words[5];
    register long r10 asm("r10") = d;
    register long r8 asm("r8") = e;
    register long r9 asm("r9") = f;
    long result = 0;
    asm volatile("syscall"
                 : "=a"(result)
                 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                 : "rcx", "r11", "memory");
    return result;
}

}  // namespace fulcrum
