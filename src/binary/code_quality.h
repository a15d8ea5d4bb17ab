// An instruction as text, and the signs by which machine code shows that it could be faster.
#pragma once

#include <string>

#include "binary/instruction.h"

namespace fulcrum::binary {

// In the syntax of the processor's manual.
std::string disassemble(const ElfFile& file, const Instruction& instruction);

// It keeps every variable in its frame, as compilers do at -O0.
bool looks_unoptimised(const ElfFile& file, std::span<const Instruction> function);

struct ArrayLoop {
    uint8_t element_bytes = 0;
    uint8_t vector_bytes = 0;
    bool has_reduction = false;
};

// Only for floating-point arithmetic that goes through arrays in order, in which no pass needs an earlier one's result.
std::optional<ArrayLoop> as_array_loop(const ElfFile& file, std::span<const Instruction> loop);

// The indexes of its divisions whose divisor is the same in every pass.
std::vector<size_t> divisions_by_invariant(const ElfFile& file, std::span<const Instruction> loop);

// On this machine.
uint32_t widest_useful_vectors();

}  // namespace fulcrum::binary
