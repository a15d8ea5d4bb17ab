// Changing code that other threads may be running. Its pages must be writable, and only one thread may do so at a time.
// The processor's cpu/runtime/live_code.cpp knows how.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace fulcrum::runtime {

// At start-up, when it is cheap.
void prepare_code_changes();

// For code that no other thread can be running.
inline void write_unused_code(uint64_t address, std::span<const uint8_t> bytes) {
    auto* code = reinterpret_cast<char*>(address);
    std::memcpy(code, bytes.data(), bytes.size());
    __builtin___clear_cache(code, code + bytes.size());
}

// Each does nothing and returns false if it could not be done safely.
bool write_at_once(uint64_t address, std::span<const uint8_t> bytes);
// Wants signals blocked. `address` is where an instruction begins, and no thread can be at any other of the bytes.
bool replace_instruction(uint64_t address, std::span<const uint8_t> bytes);

// In a forked child, which does not have the thread that was halfway through.
void finish_parent_code_change();

// Takes the turn to change code, unless another thread has it.
bool begin_code_change();
void end_code_change();

}  // namespace fulcrum::runtime
