// The shapes of jumps and probes, on which the collector's plans and the runtime agree.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/registers.h"

namespace fulcrum::patching {

constexpr uint32_t long_jump_size = 5;
constexpr uint32_t short_jump_size = 2;
// Of the instruction that has the distance in a long conditional branch.
constexpr uint32_t long_branch_size = 6;
// How far a trampoline may lie from the code that it stands for.
constexpr uint64_t reach = (uint64_t{1} << 31) - (uint64_t{1} << 24);

// A long jump ends in four bytes that hold its distance.
constexpr uint32_t with_distance_added(uint32_t last_bytes, uint32_t amount) { return last_bytes + amount; }

// The shortest instruction that skips `size` bytes, its own among them.
constexpr std::array<uint8_t, short_jump_size> jump_over(uint8_t size) {
    return {0xeb, static_cast<uint8_t>(size - short_jump_size)};
}
constexpr std::array<uint8_t, long_jump_size> long_nop = {0x0f, 0x1f, 0x44, 0, 0};

// A probe steps over the red zone, pushes its word and calls a routine, which takes both off again.
constexpr uint8_t probe_size = 16;
constexpr uint32_t red_zone = 128;
// From the end of a probe's word up to the stack pointer that the probe reports.
constexpr uint32_t above_word = red_zone;
// The registers that a probe's own code keeps on top of the stack.
constexpr std::array<uint8_t, 0> saved_by_probe = {};
// In a trampoline's unwind table, the column of the address that it stands for.
constexpr uint8_t original_column = unwind::program_counter;

}  // namespace fulcrum::patching
