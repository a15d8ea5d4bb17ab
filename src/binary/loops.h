#pragma once

#include "binary/instruction.h"

namespace fulcrum::binary {

// The indexes of each loop's first instruction and of the last jump back to it, in order of the first.
std::vector<std::pair<size_t, size_t>> loops_in(std::span<const Instruction> function);

// What one instruction of a loop reads or writes.
struct ArrayAccess {
    std::pair<int, int> registers;  // That make its address.
    int64_t stride;                 // By how much a pass moves that.
    int64_t bytes;
    int64_t displacement;
    bool is_written;
};

// Whether each array is gone through without gaps, and no pass reads what a neighbour writes.
bool are_in_order(std::span<const ArrayAccess> accesses);

}  // namespace fulcrum::binary
