// What the instructions around a sample's address say of its registers.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "cpu/registers.h"

namespace fulcrum::binary {

struct MemoryAccess {
    static constexpr uint8_t no_register = UINT8_MAX;

    uint8_t base = no_register;
    uint8_t index = no_register;
    uint8_t scale = 0;
    int64_t displacement = 0;
    bool is_written = false;  // By this instruction, or by one of the next few.
    bool is_atomic = false;

    uint64_t address(const unwind::Registers& registers) const {
        return (registers.has(base) ? registers[base] : 0) + (registers.has(index) ? registers[index] * scale : 0) +
               displacement;
    }
};

struct SampledCode {
    std::optional<long> system_call;  // That has just returned, if the code says which.
    bool follows_system_call = false;
    // Of the instruction that is about to run, which is the one that faults.
    std::optional<MemoryAccess> next;
    // An interrupt waits for a slow instruction to end, so this is the last one's if the registers still tell.
    std::optional<MemoryAccess> slow;
    unwind::Denormals operands;  // The registers of the arithmetic around it.
};

// `code` begins at `start`.
SampledCode examine_sampled_code(std::span<const uint8_t> code, uint64_t start, uint64_t address);

struct SystemCall {
    std::optional<long> number;
    std::optional<uint64_t> first_argument;
    uint64_t third_argument;
    std::optional<int64_t> result;  // None while it is in progress.
};

// For a sample of time in the kernel. None if the thread did not enter it by a call.
std::optional<SystemCall> system_call_in(const SampledCode& code, const unwind::Registers& registers);

// "" for a number that the kernel's headers did not have.
std::string_view system_call_name(long number);

}  // namespace fulcrum::binary
