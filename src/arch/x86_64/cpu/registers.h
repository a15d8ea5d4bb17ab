// The registers that unwinding follows, by their DWARF numbers in the System V x86-64 ABI.
#pragma once

#include <optional>

#include "unwind/register_set.h"

namespace fulcrum::unwind {

constexpr unsigned frame_pointer = 6;
constexpr unsigned stack_pointer = 7;
constexpr unsigned program_counter = 16;  // Also the column of the return address.
constexpr unsigned register_count = 17;
constexpr std::array<unsigned, 6> callee_saved = {3, 6, 12, 13, 14, 15};

// What a perf sample is asked for: AX to IP, and R8 to R15, of asm/perf_regs.h. Then the order in which they come.
constexpr uint64_t perf_register_mask = 0xff01ff;
constexpr std::array<unsigned, register_count> perf_registers = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                                 8, 9, 10, 11, 12, 13, 14, 15};

using Registers = RegisterSet<register_count>;

// A call pushes its return address, so there is no link register.
constexpr unsigned link_register = register_count;
constexpr uint64_t pushed_by_call = 8;
constexpr uint64_t kept_by_calls = UINT64_MAX;
constexpr uint64_t without_signature(uint64_t return_address) { return return_address; }

// `syscall` leaves its return address in rcx.
inline bool is_in_system_call(const Registers& registers) { return registers[2] == registers[program_counter]; }

// Whether `bytes`, the eight at a return address, are rt_sigreturn. Then the caller's stack has a ucontext_t.
constexpr bool returns_from_signal(uint64_t bytes) { return bytes == 0x0f0000000fc0c748; }
constexpr uint64_t context_in_signal_frame = 0;

// Whether `bytes`, the eight just below an address, end in a call instruction.
constexpr bool ends_in_call(uint64_t bytes) {
    const auto back = [&](unsigned distance) { return static_cast<uint8_t>(bytes >> (64 - 8 * distance)); };
    if (back(5) == 0xe8) return true;
    // FF /2, whose length follows from its ModRM and SIB bytes.
    for (unsigned length = 2; length <= 7; ++length) {
        const unsigned modrm = back(length - 1);
        if (back(length) != 0xff || ((modrm >> 3) & 7) != 2) continue;
        const unsigned mode = modrm >> 6;
        const bool has_sib = mode != 3 && (modrm & 7) == 4;
        if (has_sib && length < 3) continue;
        const unsigned base = has_sib ? back(length - 2) & 7 : modrm & 7;
        const unsigned displacement = mode == 1 ? 1 : (mode == 2 || (mode == 0 && base == 5)) ? 4 : 0;
        if (2 + (has_sib ? 1 : 0) + displacement == length) return true;
    }
    return false;
}

// The target of the call that ends just before `return_address`, given the eight bytes there, if the call is direct.
constexpr std::optional<uint64_t> direct_call_target(uint64_t return_address, uint64_t bytes_before) {
    if (static_cast<uint8_t>(bytes_before >> 24) != 0xe8) return std::nullopt;
    return return_address + static_cast<int32_t>(bytes_before >> 32);
}

}  // namespace fulcrum::unwind
