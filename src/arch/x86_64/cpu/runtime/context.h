// What the runtime needs from the processor.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include <csignal>

#include "cpu/patching.h"
#include "cpu/registers.h"

namespace fulcrum::runtime {

inline unwind::Registers registers_of(const ucontext_t& context) {
    constexpr std::array in_dwarf_order = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                           REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                           REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    unwind::Registers registers;
    for (unsigned i = 0; i < in_dwarf_order.size(); ++i) registers.set(i, context.uc_mcontext.gregs[in_dwarf_order[i]]);
    return registers;
}

// As the collector needs them, to tell what the thread was doing.
inline unwind::Registers glimpse_of(const ucontext_t& context) { return registers_of(context); }

// As cpu/collect/errand_stub.S has saved them, below the red zone and an Errand that ends at `errand_end`.
inline unwind::Registers registers_of_errand(const uint64_t* saved, uint64_t resume_at, uint64_t errand_end) {
    unwind::Registers registers;
    for (unsigned i = 0; i < unwind::program_counter; ++i) registers.set(i, saved[i]);
    registers.set(unwind::stack_pointer, errand_end + patching::red_zone);
    registers.set(unwind::program_counter, resume_at);
    return registers;
}

inline auto& resume_address_in(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RIP]; }

// Of the five-byte jump that stands at `address`.
inline uint64_t target_of_jump(uint64_t address) {
    int32_t distance = 0;
    __builtin_memcpy(&distance, reinterpret_cast<const char*>(address) + 1, sizeof distance);
    return address + 5 + distance;
}

inline const char* instruction_of(const ucontext_t& context) {
    return reinterpret_cast<const char*>(context.uc_mcontext.gregs[REG_RIP]);
}

inline bool returns_from_system_call(const ucontext_t& context) { return is_in_system_call(registers_of(context)); }

inline unwind::Denormals denormals_in(const ucontext_t& context) {
    // The processor sets it at the first denormal operand, and only the program clears it.
    constexpr uint32_t has_met_one = 1 << 1;
    const auto* state = context.uc_mcontext.fpregs;
    unwind::Denormals found;
    for (unsigned i = 0; state != nullptr && (state->mxcsr & has_met_one) != 0 && i < 16; ++i) {
        const uint32_t low = state->_xmm[i].element[0];
        const uint32_t high = state->_xmm[i].element[1];
        if ((low & 0x7f800000) == 0 && (low << 1) != 0) found.floats |= 1U << i;
        if ((high & 0x7ff00000) == 0 && ((high << 1) | low) != 0) found.doubles |= 1U << i;
    }
    return found;
}

// The arguments of the system call that is returning, and its result. Its number is lost.
constexpr bool keeps_first_argument = true;
inline bool may_be_call(const ucontext_t& /*context*/, long /*number*/) { return true; }
inline std::array<uint64_t, 6> call_arguments(const ucontext_t& context) {
    std::array<uint64_t, 6> arguments = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    for (uint64_t& argument : arguments) argument = context.uc_mcontext.gregs[argument];
    return arguments;
}
inline greg_t& call_result(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RAX]; }

// Whether the call has the shape of an rt_sigprocmask that has let a pending signal in.
inline bool returns_from_unblocking(const ucontext_t& context) {
    const auto [how, set, old, size, fifth, sixth] = call_arguments(context);
    return returns_from_system_call(context) && context.uc_mcontext.gregs[REG_RAX] == 0 &&
           (how == SIG_UNBLOCK || how == SIG_SETMASK) && set != 0 && size == sizeof(uint64_t);
}

// A fault sets the resume flag. So does an interrupt inside a `rep` instruction, so this is only a hint.
inline bool may_return_from_fault(const ucontext_t& context) {
    constexpr greg_t resume_flag = 1 << 16;
    return (context.uc_mcontext.gregs[REG_EFL] & resume_flag) != 0;
}

inline pthread_t current_pthread() { return reinterpret_cast<pthread_t>(__builtin_thread_pointer()); }

constexpr const char* vdso_clock_gettime = "__vdso_clock_gettime";
constexpr const char* vdso_getcpu = "__vdso_getcpu";

}  // namespace fulcrum::runtime
