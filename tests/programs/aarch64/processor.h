#pragma once

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdint>
#include <cstring>

// These two are macros so that samples fall on the line that uses them.
#define SPIN_HINT() asm volatile("yield")
#define INCREMENT(value) asm volatile("add %w0, %w0, #1" : "+r"(value))

#define WIDE_VECTORS gnu::target("+simd")

inline void flush_denormals() { asm volatile("mrs x9, fpcr; orr x9, x9, #1 << 24; msr fpcr, x9" : : : "x9"); }
// A handler would return to brk itself.
inline void trap() { static_cast<void>(raise(SIGTRAP)); }
inline long fork_behind_libc() { return syscall(SYS_clone, SIGCHLD, 0); }
inline uint64_t read_counter() {
    uint64_t ticks = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
inline long result_in(const ucontext_t& context) { return static_cast<long>(context.uc_mcontext.regs[0]); }

inline long call_kernel(long number, long a, const void* b, long c = 0, long d = 0) {
    asm volatile("mov x8, %0; mov x0, %1; mov x1, %2; mov x2, %3; mov x3, %4; svc #0; mov %0, x0"
                 : "+r"(number)
                 : "r"(a), "r"(b), "r"(c), "r"(d)
                 : "x0", "x1", "x2", "x3", "x8", "memory");
    return number;
}

// It has no unwind table here. Each entry is four instructions, and the last is br x17.
inline bool is_in_plt(const ucontext_t& context) {
    const auto* code = reinterpret_cast<const uint32_t*>(context.uc_mcontext.pc);
    return std::count(code, code + 4, 0xd61f0220) != 0;
}

// In microseconds. A handler that takes a backtrace must leave the program some of it, even in an emulator.
constexpr long signal_interval = 700;

// mov w9, #0xf0000; 1: subs w9, w9, #1; b.ne 1b; ret
constexpr std::array<unsigned char, 16> counts_down = {0xe9, 0x01, 0xa0, 0x52, 0x29, 0x05, 0x00, 0x71,
                                                       0xe1, 0xff, 0xff, 0x54, 0xc0, 0x03, 0x5f, 0xd6};
constexpr std::array<unsigned char, 8> returns_7 = {0xe0, 0x00, 0x80, 0x52, 0xc0, 0x03, 0x5f, 0xd6};

// bti c; ldr x16, 1f; br x16; 1: .quad target
inline std::array<unsigned char, 20> far_jump_to(uint64_t target) {
    std::array<unsigned char, 20> jump = {0x5f, 0x24, 0x03, 0xd5, 0x50, 0x00, 0x00, 0x58, 0x00, 0x02, 0x1f, 0xd6};
    std::memcpy(&jump[12], &target, sizeof target);
    return jump;
}
constexpr const char* vdso_clock_gettime = "__kernel_clock_gettime";

// switch_stack(saved, next) leaves so many words on a stack, and then the address at which it goes on.
constexpr int words_saved_by_switch = 11;
#define SWITCH_STACK                                                                                                 \
    ".text; .p2align 2; switch_stack: stp x19, x20, [sp, #-96]!; stp x21, x22, [sp, #16]; stp x23, x24, [sp, #32]\n" \
    "stp x25, x26, [sp, #48]; stp x27, x28, [sp, #64]; stp x29, x30, [sp, #80]\n"                                    \
    "mov x9, sp; str x9, [x0]; mov sp, x1\n"                                                                         \
    "ldp x25, x26, [sp, #48]; ldp x27, x28, [sp, #64]; ldp x29, x9, [sp, #80]; mov x30, #0\n"                        \
    "ldp x21, x22, [sp, #16]; ldp x23, x24, [sp, #32]; ldp x19, x20, [sp], #96; ret x9"
