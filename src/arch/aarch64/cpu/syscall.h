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
    register long x0 asm("x0") = a;
    register long x1 asm("x1") = b;
    register long x2 asm("x2") = c;
    register long x3 asm("x3") = d;
    register long x4 asm("x4") = e;
    register long x5 asm("x5") = f;
    register long x8 asm("x8") = number;
    asm volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8) : "memory");
    return x0;
}

}  // namespace fulcrum
