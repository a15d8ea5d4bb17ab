// What tracing needs from the processor and from glibc's layouts for it.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include <bit>

#include "cpu/registers.h"

namespace fulcrum::runtime {

// Before the first is put in.
inline void prepare_probes() {}

// Indivisible for this thread's signal handlers, and far cheaper than one that is so for other threads.
inline uint64_t fetch_add_for_signals(uint64_t& value, uint64_t amount) {
    asm volatile("xadd %0, %1" : "+r"(amount), "+m"(value) : : "memory");
    return amount;
}

[[gnu::always_inline]] inline unwind::Registers current_registers() {
    std::array<uint64_t, unwind::callee_saved.size() + 2> values = {};
    asm volatile(
        "mov %%rbx, 0(%0); mov %%rbp, 8(%0); mov %%r12, 16(%0); mov %%r13, 24(%0); mov %%r14, 32(%0);"
        "mov %%r15, 40(%0); mov %%rsp, 48(%0); lea 0(%%rip), %%rax; mov %%rax, 56(%0)"
        :
        : "d"(values.data())
        : "rax", "memory");
    unwind::Registers registers;
    for (size_t i = 0; i < unwind::callee_saved.size(); ++i) registers.set(unwind::callee_saved[i], values[i]);
    registers.set(unwind::stack_pointer, values[6]);
    registers.set(unwind::program_counter, values[7]);
    return registers;
}

// glibc hides it with the thread's pointer guard (PTR_MANGLE in sysdeps/unix/sysv/linux/x86_64/sysdep.h).
inline uint64_t stack_pointer_of(const __jmp_buf_tag& landing) {
    constexpr size_t saved_stack = 6;
    constexpr size_t pointer_guard = 6;
    const auto* thread = static_cast<const uint64_t*>(__builtin_thread_pointer());
    return std::rotr(static_cast<uint64_t>(landing.__jmpbuf[saved_stack]), 17) ^ thread[pointer_guard];
}

inline uint64_t stack_pointer_of(const ucontext_t& context) { return context.uc_mcontext.gregs[REG_RSP]; }

}  // namespace fulcrum::runtime
