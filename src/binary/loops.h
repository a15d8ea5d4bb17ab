#pragma once

#include "cpu/binary/instruction.h"

namespace fulcrum::binary {

// The indexes of each loop's first instruction and of the last jump back to it, in order of the first.
std::vector<std::pair<size_t, size_t>> loops_in(std::span<const Instruction> function);

}  // namespace fulcrum::binary
