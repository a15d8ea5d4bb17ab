// Call frame information: from .eh_frame to the rules that hold at one instruction. Allocates nothing, trusts nothing.
#pragma once

#include <optional>

#include "cpu/registers.h"
#include "unwind/cursor.h"

namespace fulcrum::unwind {

// One function's entry (FDE) with what it takes from its common entry (CIE).
struct FrameEntry {
    uint64_t start = 0;
    uint64_t size = 0;
    uint64_t code_alignment = 0;
    int64_t data_alignment = 0;
    uint64_t return_column = program_counter;  // A Row has its rule as the program counter's.
    uint8_t pointer_encoding = DW_EH_PE_absptr;
    uint8_t language_data_encoding = DW_EH_PE_omit;
    uint64_t language_data = 0;  // The address of its exception table, or 0.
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

// The table in .eh_frame_hdr, which lists the entries in the order of their code.
class EntryIndex {
public:
    // `bytes` holds .eh_frame too. Empty if the header has no table that can be searched.
    EntryIndex(const Bytes& bytes, uint64_t header);

    uint64_t size() const { return size_; }
    uint64_t code(uint64_t index) const { return cell(index, 0); }
    std::optional<FrameEntry> entry(uint64_t index) const { return entry_at(bytes_, cell(index, 1)); }

private:
    uint64_t cell(uint64_t index, uint64_t column) const {
        return header_ + Cursor(bytes_, table_ + 8 * index + 4 * column).fixed<int32_t>();
    }

    Bytes bytes_;
    uint64_t header_;
    uint64_t table_ = 0;
    uint64_t size_ = 0;
};

// Searches .eh_frame_hdr, at `header` in `bytes`, for the entry that covers `code`. `bytes` holds .eh_frame too.
std::optional<FrameEntry> search_entry(const Bytes& bytes, uint64_t header, uint64_t code);

bool row_at(const FrameEntry& entry, uint64_t code, Row& row);

}  // namespace fulcrum::unwind
