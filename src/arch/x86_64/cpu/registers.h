// The registers that unwinding follows, by their DWARF numbers in the System V x86-64 ABI.
#pragma once

#include <array>
#include <cstdint>

namespace fulcrum::unwind {

constexpr unsigned frame_pointer = 6;
constexpr unsigned stack_pointer = 7;
constexpr unsigned program_counter = 16;  // Also the column of the return address.
constexpr unsigned register_count = 17;
constexpr std::array<unsigned, 6> callee_saved = {3, 6, 12, 13, 14, 15};

// What a perf sample is asked for: AX to IP, and R8 to R15, of asm/perf_regs.h. Then the order in which they come.
constexpr uint64_t perf_register_mask = 0xff01ff;
constexpr std::array<unsigned, register_count> perf_registers = {0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                                 8, 9, 10, 11, 12, 13, 14, 15};

class Registers {
public:
    bool has(uint64_t number) const { return number < register_count && ((known_ >> number) & 1) != 0; }
    uint64_t operator[](uint64_t number) const { return values_[number]; }
    void set(unsigned number, uint64_t value) {
        values_[number] = value;
        known_ |= 1U << number;
    }
    void forget(unsigned number) { known_ &= ~(1U << number); }

private:
    std::array<uint64_t, register_count> values_ = {};
    uint32_t known_ = 0;
};

// `syscall` leaves its return address in rcx.
inline bool is_in_system_call(const Registers& registers) { return registers[2] == registers[program_counter]; }
inline uint64_t first_argument(const Registers& registers) { return registers[5]; }
inline uint64_t third_argument(const Registers& registers) { return registers[1]; }
// -ENOSYS while the call is in progress.
inline int64_t system_call_result(const Registers& registers) { return static_cast<int64_t>(registers[0]); }

// A bit for each vector register whose lowest number is a denormal, when read as a float and as a double.
struct Denormals {
    uint16_t floats = 0;
    uint16_t doubles = 0;
};

// Whether `bytes`, the eight at a return address, are rt_sigreturn. Then the caller's stack begins with a ucontext_t.
constexpr bool returns_from_signal(uint64_t bytes) { return bytes == 0x0f0000000fc0c748; }

// Whether `bytes`, the eight just below an address, end in a call instruction.
constexpr bool ends_in_call(uint64_t bytes) {
    const auto back = [&](unsigned distance) { return static_cast<uint8_t>(bytes >> (64 - 8 * distance)); };
    if (back(5) == 0xe8) return true;
    // FF /2, whose length follows from its ModRM and SIB bytes.
    for (unsigned length = 2; length <= 7; ++length) {
        const unsigned modrm = back(length - 1);
        if (back(length) != 0xff || ((modrm >> 3) & 7) != 2) continue;
        const unsigned mode = modrm >> 6;
        const bool has_sib = mode != 3 && (modrm & 7) == 4;
        if (has_sib && length < 3) continue;
        const unsigned base = has_sib ? back(length - 2) & 7 : modrm & 7;
        const unsigned displacement = mode == 1 ? 1 : (mode == 2 || (mode == 0 && base == 5)) ? 4 : 0;
        if (2 + (has_sib ? 1 : 0) + displacement == length) return true;
    }
    return false;
}

}  // namespace fulcrum::unwind
