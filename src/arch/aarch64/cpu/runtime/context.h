// What the runtime needs from the processor.
#pragma once

#include <pthread.h>
#include <ucontext.h>

#include <csignal>

#include "cpu/registers.h"
#include "runtime/memory.h"

namespace fulcrum::runtime {

// As cpu/collect/halted_thread.cpp has saved them, below an Errand that ends at `errand_end`.
template <class Saved>
unwind::Registers registers_of_errand(const Saved* saved, uint64_t resume_at, uint64_t errand_end) {
    unwind::Registers registers;
    for (unsigned i = 0; i < unwind::stack_pointer; ++i) registers.set(i, saved[i]);
    registers.set(unwind::stack_pointer, errand_end);
    registers.set(unwind::program_counter, resume_at);
    return registers;
}

inline unwind::Registers registers_of(const ucontext_t& context) {
    return registers_of_errand(context.uc_mcontext.regs, context.uc_mcontext.pc, context.uc_mcontext.sp);
}

inline auto& resume_address_in(ucontext_t& context) { return context.uc_mcontext.pc; }

// 0 where code may be run but not read.
inline a64::Word word_at(uint64_t address) {
    return address % 4 == 0 && is_readable(address / 8 * 8) ? *reinterpret_cast<const a64::Word*>(address) : 0;
}

// Of the jump that stands at `address`.
inline uint64_t target_of_jump(uint64_t address) { return address + a64::distance_of(word_at(address)); }

inline const char* instruction_of(const ucontext_t& context) {
    return reinterpret_cast<const char*>(context.uc_mcontext.pc);
}

inline bool returns_from_system_call(const ucontext_t& context) {
    return word_at(context.uc_mcontext.pc - 4) == a64::svc;
}

// As the collector needs them, to tell what the thread was doing.
inline unwind::Registers glimpse_of(const ucontext_t& context) {
    unwind::Registers registers = registers_of(context);
    registers.set(unwind::after_system_call, returns_from_system_call(context) ? 1 : 0);
    return registers;
}

// Nothing notes that one has been met, and most of these processors are no slower with them.
inline unwind::Denormals denormals_in(const ucontext_t& /*context*/) { return {}; }

// The number and arguments of the system call that is returning, and its result, which has replaced the first.
constexpr bool keeps_first_argument = false;
inline bool may_be_call(const ucontext_t& context, long number) {
    return context.uc_mcontext.regs[8] == static_cast<uint64_t>(number);
}
inline std::array<uint64_t, 6> call_arguments(const ucontext_t& context) {
    const auto& x = context.uc_mcontext.regs;
    return {x[0], x[1], x[2], x[3], x[4], x[5]};
}
inline auto& call_result(ucontext_t& context) { return context.uc_mcontext.regs[0]; }

// Whether the call is an rt_sigprocmask that has let a pending signal in.
inline bool returns_from_unblocking(const ucontext_t& context) {
    return may_be_call(context, SYS_rt_sigprocmask) && returns_from_system_call(context);
}

// A fault leaves no trace, so this says only that the instruction could have had one.
inline bool may_return_from_fault(const ucontext_t& context) {
    const a64::Word word = word_at(context.uc_mcontext.pc);
    const bool zeroes_line = (word & 0xffffffe0) == 0xd50b7420;
    const bool is_scalable = (word & 0x9e000000) == 0x84000000;
    return a64::is_load_or_store(word) || zeroes_line || is_scalable;
}

// It lies below the thread pointer, by as much as this glibc's descriptor takes.
inline pthread_t current_pthread() { return pthread_self(); }

constexpr const char* vdso_clock_gettime = "__kernel_clock_gettime";
constexpr const char* vdso_getcpu = "__kernel_getcpu";  // No kernel has it yet.

}  // namespace fulcrum::runtime
