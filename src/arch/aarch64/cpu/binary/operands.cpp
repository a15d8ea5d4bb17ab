// The classes are those of "A64 instruction set encoding", chapter C4 of the Arm Architecture Reference Manual.
#include "cpu/binary/operands.h"

namespace fulcrum::a64 {
namespace {

// Where 31 means the zero register.
constexpr RegisterBits unless_zero(unsigned number) { return number != sp ? general(number) : 0; }

Operands with_constant(Word word) {
    const unsigned kind = bits(word, 23, 3);
    const bool sets_flags = kind == 2 ? bit(word, 29) : bits(word, 29, 2) == 3;
    Operands found = {0, (kind == 2 || kind == 4) && !sets_flags ? general(rd(word)) : unless_zero(rd(word))};
    if (kind == 2 || kind == 3) found.reads = general(rn(word));
    if (kind == 4 || kind >= 6) found.reads = unless_zero(rn(word));
    if (kind == 7) found.reads |= unless_zero(rm(word));
    // movk and bfm keep a part of their result.
    if ((kind == 5 && bits(word, 29, 2) == 3) || (kind == 6 && bits(word, 29, 2) == 1)) found.reads |= found.writes;
    return found;
}

Operands with_registers(Word word) {
    if ((word & 0x1f200000) == 0x0b200000)
        return {general(rn(word)) | unless_zero(rm(word)), bit(word, 29) ? unless_zero(rd(word)) : general(rd(word))};
    const bool compares = (word & 0x1fe00000) == 0x1a400000;
    const bool has_one_source = (word & 0x5fe00000) == 0x5ac00000 || (compares && bit(word, 11));
    const bool has_three_sources = (word & 0x1f000000) == 0x1b000000;
    return {unless_zero(rn(word)) | (has_one_source ? 0 : unless_zero(rm(word))) |
                (has_three_sources ? unless_zero(bits(word, 10, 5)) : 0),
            compares ? 0 : unless_zero(rd(word))};
}

Operands with_control(Word word) {
    if (is_bl(word)) return {0, changed_by_calls};
    if (is_blr(word)) return {general(rn(word)) | (bit(word, 24) ? general(rd(word)) : 0), changed_by_calls};
    if ((word & 0xfe000000) == 0xd6000000) return {unless_zero(rn(word))};
    if ((word & 0x7c000000) == 0x34000000) return {unless_zero(rd(word))};
    if ((word & 0xffe00000) == 0xd5200000) return {0, unless_zero(rd(word))};  // mrs
    return {0, word == svc ? general(0) : 0};
}

Operands with_vectors(Word word) {
    const bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
    if (converts) {
        const unsigned opcode = bits(word, 16, 3);
        const bool from_general = opcode == 2 || opcode == 3 || opcode == 7;
        return from_general ? Operands{unless_zero(rn(word)), vector(rd(word))}
                            : Operands{vector(rn(word)), unless_zero(rd(word))};
    }
    if ((word & 0xbfe0ec00) == 0x0e002c00) return {vector(rn(word)), unless_zero(rd(word))};  // smov, umov
    if ((word & 0xbfe0ec00) == 0x0e000c00) return {unless_zero(rn(word)), vector(rd(word))};  // dup, ins
    const bool is_constant = (word & 0x9ff80400) == 0x0f000400 || (word & 0x5f201c00) == 0x1e201000;
    if (is_constant) return {0, vector(rd(word))};
    if ((word & 0x5f203c00) == 0x1e202000 || (word & 0x5f200c00) == 0x1e200400)  // fcmp, fccmp
        return {vector(rn(word)) | vector(rm(word))};
    if ((word & 0x5f000000) == 0x1f000000)  // fmadd and its kin
        return {vector(rn(word)) | vector(rm(word)) | vector(bits(word, 10, 5)), vector(rd(word))};
    const bool has_one_source = (word & 0x5f207c00) == 0x1e204000 ||
                                ((word & 0x8f2e0c00) == 0x0e200800 && (!bit(word, 28) || bit(word, 30))) ||
                                (word & 0x8fe08400) == 0x0e000400;
    const bool accumulates = (word & 0xbf20fc00) == 0x0e20cc00 || (word & 0xaf80b400) == 0x0f801000;  // fmla, fmls
    return {vector(rn(word)) | (has_one_source ? 0 : vector(rm(word))) | (accumulates ? vector(rd(word)) : 0),
            vector(rd(word))};
}

// Notes the registers that are loaded or stored, and those of the address.
Operands moving(const Access& access, RegisterBits values) {
    return {(access.stores ? values : 0) | general(access.base) |
                (access.index != Access::no_index ? general(access.index) : 0),
            (access.loads ? values : 0) | (access.step != 0 ? general(access.base) : 0), access};
}

RegisterBits value_of(Word word, unsigned number) { return bit(word, 26) ? vector(number) : unless_zero(number); }

Access at_base(Word word, unsigned bytes, bool loads) {
    return {
        .base = static_cast<uint8_t>(rn(word)), .bytes = static_cast<uint8_t>(bytes), .loads = loads, .stores = !loads};
}

// In both encodings, 1 is for a step after the access and 3 for one before it.
void add_offset(Access& access, int64_t offset, unsigned mode) {
    access.displacement = mode != 1 ? offset : 0;
    access.step = mode % 2 == 1 ? offset : 0;
}

Operands exclusive_or_ordered(Word word) {
    Access access = at_base(word, 1U << bits(word, 30, 2), bit(word, 22));
    const bool is_pair = bit(word, 21) && !bit(word, 23);
    const bool swaps = bit(word, 21) && (bit(word, 23) || !bit(word, 31));
    access.is_atomic = !bit(word, 23) || swaps;
    if (swaps) {
        access.loads = access.stores = true;
        const RegisterBits compared = unless_zero(rm(word)) | (is_pair ? unless_zero(rm(word) | 1) : 0);
        return {compared | unless_zero(rd(word)) | general(access.base), compared, access};
    }
    Operands found = moving(access, unless_zero(rd(word)) | (is_pair ? unless_zero(bits(word, 10, 5)) : 0));
    if (access.is_atomic && access.stores) found.writes |= unless_zero(rm(word));
    return found;
}

Operands pair(Word word) {
    const unsigned size = bit(word, 26) ? 4U << bits(word, 30, 2) : bit(word, 31) ? 8 : 4;
    Access access = at_base(word, 2 * size, bit(word, 22));
    add_offset(access, size * signed_bits(word, 15, 7), bits(word, 23, 2));
    return moving(access, value_of(word, rd(word)) | value_of(word, bits(word, 10, 5)));
}

Operands single(Word word) {
    const unsigned opcode = bits(word, 22, 2);
    const unsigned size = bit(word, 26) && opcode >= 2 ? 16 : 1U << bits(word, 30, 2);
    Access access = at_base(word, size, bit(word, 26) ? opcode % 2 == 1 : opcode != 0);
    access.extends_sign = !bit(word, 26) && opcode >= 2;
    const unsigned mode = bits(word, 10, 2);
    if (bit(word, 24)) {
        access.displacement = int64_t{size} * bits(word, 10, 12);
    } else if (!bit(word, 21)) {
        add_offset(access, signed_bits(word, 12, 9), mode);
    } else if (mode == 2) {
        access.index = rm(word) != sp ? rm(word) : Access::no_index;
        access.scale = bit(word, 12) ? size : 1;
    } else {
        // The atomic operations, and loads that acquire or authenticate.
        access.loads = true;
        access.stores = access.is_atomic = mode == 0 && bits(word, 12, 4) != 12;
        return {general(access.base) | (access.stores ? unless_zero(rm(word)) : 0), unless_zero(rd(word)), access};
    }
    const bool prefetches = size == 8 && opcode == 2 && !bit(word, 26);
    return prefetches ? Operands{general(access.base)} : moving(access, value_of(word, rd(word)));
}

// ld1 to ld4 and their stores. Only the form that moves one whole register is told exactly.
Operands structures(Word word) {
    const bool is_plain = (word & 0x0100f000) == 0x00007000;
    Access access = at_base(word, is_plain ? (bit(word, 30) ? 16 : 8) : 1, bit(word, 22));
    access.step = !bit(word, 23) ? 0 : is_plain && rm(word) == sp ? access.bytes : INT32_MAX;
    return moving(access, vector(rd(word)));
}

Operands with_memory(Word word) {
    if ((word & 0x3f000000) == 0x08000000) return exclusive_or_ordered(word);
    if (is_literal_load(word)) return {0, value_of(word, rd(word))};
    if ((word & 0x3a000000) == 0x28000000) return pair(word);
    if ((word & 0x3a000000) == 0x38000000) return single(word);
    if ((word & 0xbe000000) == 0x0c000000) return structures(word);
    const RegisterBits named = unless_zero(rd(word)) | general(rn(word)) | unless_zero(rm(word));
    return {named, named & ~general(sp)};
}

}  // namespace

Operands operands_of(Word word) {
    const unsigned group = bits(word, 25, 4);
    if ((group & 0b1110) == 0b1000) return with_constant(word);
    if ((group & 0b1110) == 0b1010) return with_control(word);
    if ((group & 0b0101) == 0b0100) return with_memory(word);
    if ((group & 0b0111) == 0b0101) return with_registers(word);
    if ((group & 0b0111) == 0b0111) return with_vectors(word);
    // Some of SVE's count into a general register.
    return {vector(rn(word)) | vector(rm(word)), is_scalable(word) ? vector(rd(word)) | unless_zero(rd(word)) : 0};
}

std::optional<int64_t> distance_of_branch(Word word) {
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) return 4 * signed_bits(word, 5, 19);
    if ((word & 0x7e000000) == 0x36000000) return 4 * signed_bits(word, 5, 14);
    return std::nullopt;
}

}  // namespace fulcrum::a64
