// Finding a frame's caller where the rules are missing, are wrong, or need a register that is not known. Each processor
// has its own ways, in cpu/unwind/guesses.cpp.
#pragma once

#include "unwind/space.h"

namespace fulcrum::unwind {

enum class Step { called, interrupted, outermost, lost };

// Moves `registers` to the caller's. It may forget the stack pointer, whose value is then only the least it can be.
Step guess_caller(Registers& registers, Space& space, bool was_running);

std::optional<uint64_t> guess_cfa(const Registers& registers, Space& space, const Code& code, const FrameEntry& entry,
                                  const Row& row);

// How many bytes the caller's stack pointer lies above the CFA that `row` gives.
uint64_t stack_left_out_of(const Row& row);

}  // namespace fulcrum::unwind
