// Changing code that other threads may be running. Its pages must be writable, and only one thread may do so at a time.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace fulcrum::runtime {

// At start-up, when it is cheap.
void prepare_code_changes();

// Each does nothing and returns false if it could not be done safely.
bool write_within_word(uint64_t address, std::span<const uint8_t> bytes);
// Wants signals blocked. `address` is where an instruction begins, and no thread can be at any other of the bytes.
bool replace_instruction(uint64_t address, std::span<const uint8_t> bytes);

// The shortest instruction that skips `size` bytes, its own among them.
constexpr std::array<uint8_t, 2> jump_over(uint8_t size) { return {0xeb, static_cast<uint8_t>(size - 2)}; }

// In a forked child, which does not have the thread that was halfway through.
void finish_parent_code_change();

// Takes the turn to change code, unless another thread has it.
bool begin_code_change();
void end_code_change();

}  // namespace fulcrum::runtime
