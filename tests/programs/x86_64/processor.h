#pragma once

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>

// These two are macros so that samples fall on the line that uses them.
#define SPIN_HINT() __builtin_ia32_pause()
#define INCREMENT(value) asm volatile("inc %0" : "+r"(value))

#define WIDE_VECTORS gnu::target("avx2")

inline void flush_denormals() { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }
// It raises SIGTRAP, and goes on after the handler.
inline void trap() { asm volatile("int3"); }
inline long fork_behind_libc() { return syscall(SYS_fork); }
inline uint64_t read_counter() { return __builtin_ia32_rdtsc(); }
inline long result_in(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RAX]; }

inline long call_kernel(long number, long a, const void* b, long c = 0, long d = 0) {
    asm volatile("mov %4, %%r10; syscall"
                 : "+a"(number)
                 : "D"(a), "S"(b), "d"(c), "r"(d)
                 : "rcx", "r10", "r11", "memory");
    return number;
}

// In microseconds. A handler that takes a backtrace must leave the program some of it.
constexpr long signal_interval = 100;

// mov ecx, 1000000; 1: dec ecx; jnz 1b; ret
constexpr std::array<unsigned char, 10> counts_down = {0xb9, 0x40, 0x42, 0x0f, 0x00, 0xff, 0xc9, 0x75, 0xfc, 0xc3};
constexpr std::array<unsigned char, 6> returns_7 = {0xb8, 7, 0, 0, 0, 0xc3};

// movabs rax, target; jmp rax
inline std::array<unsigned char, 12> far_jump_to(uint64_t target) {
    std::array<unsigned char, 12> jump = {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xe0};
    std::memcpy(&jump[2], &target, sizeof target);
    return jump;
}
constexpr const char* vdso_clock_gettime = "__vdso_clock_gettime";

// switch_stack(saved, next) leaves so many words on a stack, and then the address at which it goes on.
constexpr int words_saved_by_switch = 6;
#define SWITCH_STACK                                                                          \
    ".text; switch_stack: push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n" \
    "mov %rsp, (%rdi); mov %rsi, %rsp\n"                                                      \
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret"
