// The shapes of jumps and probes, on which the collector's plans and the runtime agree.
#pragma once

#include "cpu/registers.h"

namespace fulcrum::patching {

constexpr uint32_t long_jump_size = 4;
constexpr uint32_t short_jump_size = 4;
// Of the instruction that has the distance in a long conditional branch.
constexpr uint32_t long_branch_size = 4;
// How far a trampoline may lie from the code that it stands for.
constexpr uint64_t reach = uint64_t{1} << 27;

// A long jump ends in four bytes that hold its distance.
constexpr uint32_t with_distance_added(uint32_t last_bytes, uint32_t amount) {
    return (last_bytes & 0xfc000000) | a64::bits(last_bytes + amount / 4, 0, 26);
}

// The shortest instruction that skips `size` bytes, its own among them.
constexpr std::array<uint8_t, short_jump_size> jump_over(uint8_t size) { return a64::bytes_of(a64::b | size / 4); }
constexpr std::array<uint8_t, long_jump_size> long_nop = a64::bytes_of(a64::nop);

// A probe saves two registers, and calls a routine with its word in the first. There is no red zone.
constexpr uint8_t probe_size = 32;
// From the end of a probe's word, where the routine puts it, up to the stack pointer that the probe reports.
constexpr uint32_t above_word = 16;
// The registers that a probe's own code keeps on top of the stack.
constexpr std::array<uint8_t, 2> saved_by_probe = {16, unwind::link_register};
// In a trampoline's unwind table, the column of the address that it stands for. libgcc has this one for signal frames.
constexpr uint8_t original_column = 96;

}  // namespace fulcrum::patching
