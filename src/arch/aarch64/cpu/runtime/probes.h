// What tracing needs from the processor and from glibc's layouts for it.
#pragma once

#include <setjmp.h>
#include <ucontext.h>

#include "cpu/registers.h"

namespace fulcrum::runtime {

// Before the first is put in.
void prepare_probes();

// Indivisible for this thread's signal handlers, since a signal makes the store fail.
inline uint64_t fetch_add_for_signals(uint64_t& value, uint64_t amount) {
    uint64_t old = 0;
    uint64_t sum = 0;
    uint32_t failed = 0;
    asm volatile("1: ldxr %0, %3; add %1, %0, %4; stxr %w2, %1, %3; cbnz %w2, 1b"
                 : "=&r"(old), "=&r"(sum), "=&r"(failed), "+Q"(value)
                 : "r"(amount)
                 : "memory");
    return old;
}

// Changing x30 makes the function save it first, where its unwind table says.
[[gnu::always_inline]] inline unwind::Registers current_registers() {
    uint64_t frame = 0;
    uint64_t stack = 0;
    uint64_t code = 0;
    asm volatile("mov %0, x29; mov %1, sp; adr %2, ." : "=r"(frame), "=r"(stack), "=r"(code) : : "x30", "memory");
    unwind::Registers registers;
    registers.set(unwind::frame_pointer, frame);
    registers.set(unwind::stack_pointer, stack);
    registers.set(unwind::program_counter, code);
    return registers;
}

// 0 if it cannot be told.
uint64_t stack_pointer_of(const __jmp_buf_tag& landing);

// makecontext leaves it just past the end of the stack, which may be where another begins.
inline uint64_t stack_pointer_of(const ucontext_t& context) {
    const uint64_t end = reinterpret_cast<uint64_t>(context.uc_stack.ss_sp) + context.uc_stack.ss_size;
    return context.uc_mcontext.sp - (context.uc_mcontext.sp == end ? sizeof(uint64_t) : 0);
}

}  // namespace fulcrum::runtime
