// Which registers and memory an instruction uses, read from the fields that whole classes of them share.
#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "cpu/encoding.h"

namespace fulcrum::a64 {

// A bit for each of x0 to x30, the stack pointer, and v0 to v31.
using RegisterBits = uint64_t;
constexpr unsigned sp = 31;
constexpr RegisterBits general(unsigned number) { return RegisterBits{1} << number; }
constexpr RegisterBits vector(unsigned number) { return RegisterBits{1} << (32 + number); }
constexpr RegisterBits all_general = UINT32_MAX;
constexpr RegisterBits changed_by_calls = (general(19) - 1) | general(30);

struct Access {
    static constexpr uint8_t no_index = UINT8_MAX;

    uint8_t base = 0;
    uint8_t index = no_index;
    uint8_t scale = 1;
    uint8_t bytes = 0;
    int64_t displacement = 0;
    int64_t step = 0;  // That it adds to its base.
    bool loads = false;
    bool stores = false;
    bool extends_sign = false;
    bool is_atomic = false;  // Also one of an exclusive pair.

    bool is_in_frame() const { return base == sp || base == 29; }
};

struct Operands {
    RegisterBits reads = 0;
    RegisterBits writes = 0;
    std::optional<Access> memory;  // None for what is relative to the instruction's address, and for SVE.
};

Operands operands_of(Word word);

// Of b.cond, cbz, cbnz, tbz and tbnz.
std::optional<int64_t> distance_of_branch(Word word);

constexpr bool is_literal_load(Word word) { return (word & 0x3b000000) == 0x18000000; }
constexpr bool is_scalable(Word word) { return bits(word, 25, 4) == 2; }
// `mov` of a whole register, and `ldr` of one at a constant offset.
constexpr bool is_move(Word word) { return (word & 0xffe0ffe0) == 0xaa0003e0; }
constexpr bool is_word_load(Word word) { return (word & 0xffc00000) == 0xf9400000; }
// `add` or `sub` of a constant, with or without flags.
constexpr std::optional<int64_t> constant_added_by(Word word) {
    if ((word & 0x1f800000) != 0x11000000) return std::nullopt;
    const int64_t amount = int64_t{bits(word, 10, 12)} << (bit(word, 22) ? 12 : 0);
    return bit(word, 30) ? -amount : amount;
}

inline Word word_in(std::span<const uint8_t> code, size_t offset = 0) {
    Word word = 0;
    if (offset < code.size() && code.size() - offset >= sizeof word) std::memcpy(&word, &code[offset], sizeof word);
    return word;
}

}  // namespace fulcrum::a64
