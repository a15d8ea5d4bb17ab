// Call frame information: from .eh_frame to the rules that hold at one instruction. Allocates nothing, trusts nothing.
#pragma once

#include <optional>

#include "unwind/cursor.h"
#include "unwind/registers_x86_64.h"

namespace fulcrum::unwind {

// One function's entry (FDE) with what it takes from its common entry (CIE).
struct FrameEntry {
    uint64_t start = 0;
    uint64_t size = 0;
    uint64_t code_alignment = 0;
    int64_t data_alignment = 0;
    uint8_t pointer_encoding = DW_EH_PE_absptr;
    bool signal_frame = false;
    Bytes initial_instructions;
    Bytes instructions;

    bool covers(uint64_t address) const { return address - start < size; }
};

// How to find a value of the caller's. CFA is the stack pointer as it was before the call.
struct Rule {
    enum Kind : uint8_t {
        unchanged,
        undefined,
        at_cfa,         // *(CFA + offset)
        is_cfa,         // CFA + offset
        is_register,    // number + offset
        at_expression,  // *expression
        is_expression,  // expression
    };
    Kind kind = unchanged;
    uint16_t number = 0;
    uint32_t expression_size = 0;
    int64_t offset = 0;
    const uint8_t* expression = nullptr;
};

struct Row {
    Rule cfa;
    std::array<Rule, register_count> registers;
    bool signal_frame = false;
};

// The entry at `address` of `section`. Empty for a common entry, or one that is malformed.
std::optional<FrameEntry> entry_at(const Bytes& section, uint64_t address);

// The address of the entry after the one at `address`. Empty at the section's end.
std::optional<uint64_t> entry_after(const Bytes& section, uint64_t address);

// Searches .eh_frame_hdr, at `header` in `bytes`, for the entry that covers `code`. `bytes` holds .eh_frame too.
std::optional<FrameEntry> search_entry(const Bytes& bytes, uint64_t header, uint64_t code);

bool row_at(const FrameEntry& entry, uint64_t code, Row& row);

}  // namespace fulcrum::unwind
