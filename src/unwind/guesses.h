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

// As `row_at`, but right where a table is known to be wrong.
bool corrected_row_at(const FrameEntry& entry, uint64_t address, Row& row);

}  // namespace fulcrum::unwind
