// The few instructions of A64 that are recognised or written everywhere, from the Arm Architecture Reference Manual.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace fulcrum::a64 {

using Word = uint32_t;

constexpr Word nop = 0xd503201f;
constexpr Word svc = 0xd4000001;
constexpr Word ret = 0xd65f03c0;
constexpr Word b = 0x14000000;
constexpr Word bl = 0x94000000;
constexpr Word br = 0xd61f0000;

constexpr Word bits(Word word, unsigned lowest, unsigned count) { return word >> lowest & ((1U << count) - 1); }
constexpr bool bit(Word word, unsigned which) { return bits(word, which, 1) != 0; }
constexpr int64_t signed_bits(Word word, unsigned lowest, unsigned count) {
    return static_cast<int32_t>(word << (32 - lowest - count)) >> (32 - count);
}

// The registers that most instructions name in the same places.
constexpr unsigned rd(Word word) { return bits(word, 0, 5); }
constexpr unsigned rn(Word word) { return bits(word, 5, 5); }
constexpr unsigned rm(Word word) { return bits(word, 16, 5); }

constexpr bool is_b(Word word) { return (word & 0xfc000000) == b; }
constexpr bool is_bl(Word word) { return (word & 0xfc000000) == bl; }
// With or without authentication.
constexpr bool is_blr(Word word) { return (word & 0xfefff000) == 0xd63f0000; }
constexpr bool is_adrp(Word word) { return (word & 0x9f000000) == 0x90000000; }
constexpr bool is_adr(Word word) { return (word & 0x9f000000) == 0x10000000; }
constexpr bool is_load_or_store(Word word) { return (word & 0x0a000000) == 0x08000000; }

// Of b and bl.
constexpr int64_t distance_of(Word word) { return 4 * signed_bits(word, 0, 26); }

// What adr or adrp at `address` puts in its register.
constexpr uint64_t address_made_by(Word word, uint64_t address) {
    const int64_t distance = 4 * signed_bits(word, 5, 19) + bits(word, 29, 2);
    return is_adrp(word) ? address / 4096 * 4096 + distance * 4096 : address + distance;
}

constexpr std::array<uint8_t, 4> bytes_of(Word word) { return std::bit_cast<std::array<uint8_t, 4>>(word); }

}  // namespace fulcrum::a64
