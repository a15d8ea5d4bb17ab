// The registers that unwinding follows, by their numbers in DWARF for the Arm 64-bit Architecture.
#pragma once

#include <optional>

#include "cpu/encoding.h"
#include "unwind/register_set.h"

namespace fulcrum::unwind {

constexpr unsigned frame_pointer = 29;
constexpr unsigned link_register = 30;
constexpr unsigned stack_pointer = 31;
constexpr unsigned program_counter = 32;
// Not the processor's. A signal handler sets it to whether a system call has just returned.
constexpr unsigned after_system_call = 33;
constexpr unsigned register_count = 34;
// Compilers find a frame from no other of them.
constexpr std::array<unsigned, 1> callee_saved = {frame_pointer};

// What a perf sample is asked for: all of asm/perf_regs.h up to the program counter. Then the order in which they come.
constexpr uint64_t perf_register_mask = (uint64_t{1} << (program_counter + 1)) - 1;
constexpr auto perf_registers = [] {
    std::array<unsigned, program_counter + 1> numbers = {};
    for (unsigned i = 0; i < numbers.size(); ++i) numbers[i] = i;
    return numbers;
}();

using Registers = RegisterSet<register_count>;

constexpr uint64_t pushed_by_call = 0;
constexpr uint64_t kept_by_calls =
    uint64_t{1} << frame_pointer | uint64_t{1} << stack_pointer | uint64_t{1} << program_counter;

// xpaclri, which does nothing on a processor that cannot sign.
inline uint64_t without_signature(uint64_t return_address) {
    register uint64_t link asm("x30") = return_address;
    asm("hint #7" : "+r"(link));
    return link;
}

// Whether `bytes`, the eight at a return address, are rt_sigreturn. Then the caller's stack has a ucontext_t.
constexpr bool returns_from_signal(uint64_t bytes) { return bytes == (uint64_t{a64::svc} << 32 | 0xd2801168); }
// A siginfo_t comes first.
constexpr uint64_t context_in_signal_frame = 128;

// Whether `bytes`, the eight just below an address, end in a call instruction.
constexpr bool ends_in_call(uint64_t bytes) { return a64::is_bl(bytes >> 32) || a64::is_blr(bytes >> 32); }

// The target of the call that ends just before `return_address`, given the eight bytes there, if the call is direct.
constexpr std::optional<uint64_t> direct_call_target(uint64_t return_address, uint64_t bytes_before) {
    if (!a64::is_bl(bytes_before >> 32)) return std::nullopt;
    return return_address - 4 + a64::distance_of(bytes_before >> 32);
}

}  // namespace fulcrum::unwind
