// The layout is that of the Linux Standard Base, "Exception Frames"; the instructions are DWARF 5, section 6.4.2.
#include "unwind/eh_frame.h"

namespace fulcrum::unwind {
namespace {

constexpr uint8_t negate_signing_with_pc = 0x2c;

// The body of the entry at `address`, without its length.
Bytes body_at(const Bytes& section, uint64_t address) {
    Cursor cursor(section, address);
    uint64_t length = cursor.fixed<uint32_t>();
    if (length == UINT32_MAX) length = cursor.fixed<uint64_t>();
    return cursor.take(length);
}

bool read_common_entry(const Bytes& body, FrameEntry& entry, bool& augmented) {
    Cursor cursor(body);
    if (cursor.fixed<uint32_t>() != 0) return false;
    const uint8_t version = cursor.byte();
    Cursor letters = cursor;
    while (cursor.byte() != 0) {
    }
    entry.code_alignment = cursor.uleb();
    entry.data_alignment = cursor.sleb();
    entry.return_column = version == 1 ? cursor.byte() : cursor.uleb();
    const uint8_t first = letters.byte();
    augmented = first == 'z';
    if (!augmented && first != 0) return false;
    if (augmented) {
        Cursor data(cursor.take(cursor.uleb()));
        for (uint8_t letter = letters.byte(); letter != 0; letter = letters.byte()) {
            if (letter == 'R') entry.pointer_encoding = data.byte();
            if (letter == 'P') data.pointer(data.byte());
            if (letter == 'L') entry.language_data_encoding = data.byte();
            if (letter == 'S') entry.signal_frame = true;
        }
    }
    entry.initial_instructions = cursor.rest();
    return cursor.ok();
}

class Interpreter {
public:
    Interpreter(const FrameEntry& entry, uint64_t code, Row& row)
        : entry_(entry), code_(code), location_(entry.start), row_(row) {}

    bool run() {
        if (!execute(entry_.initial_instructions)) return false;
        initial_ = row_;
        if (!execute(entry_.instructions)) return false;
        Rule& return_address = row_.registers[program_counter];
        if (return_address.kind == Rule::unchanged && entry_.return_column != program_counter)
            return_address = is_register(entry_.return_column, 0);
        return true;
    }

private:
    bool execute(const Bytes& instructions) {
        Cursor cursor(instructions);
        while (cursor.more() && location_ <= code_) {
            if (!execute_one(cursor)) return false;
        }
        return cursor.ok();
    }

    bool execute_one(Cursor& in) {
        const uint8_t opcode = in.byte();
        const uint8_t operand = opcode & 0x3f;
        switch (opcode & 0xc0) {
            case DW_CFA_advance_loc: return advance(operand);
            case DW_CFA_offset: return set(operand, at_cfa(in.uleb()));
            case DW_CFA_restore: return restore(operand);
            default: break;
        }
        switch (opcode) {
            // The last two say whether the return address is signed. Every one is stripped, signed or not.
            case DW_CFA_nop:
            case negate_signing_with_pc:
            case DW_CFA_AARCH64_negate_ra_state: return true;
            case DW_CFA_GNU_args_size: in.uleb(); return true;
            case DW_CFA_set_loc: location_ = in.pointer(entry_.pointer_encoding); return true;
            case DW_CFA_advance_loc1: return advance(in.byte());
            case DW_CFA_advance_loc2: return advance(in.fixed<uint16_t>());
            case DW_CFA_advance_loc4: return advance(in.fixed<uint32_t>());
            case DW_CFA_remember_state: return remember();
            case DW_CFA_restore_state: return recall();
            case DW_CFA_def_cfa_offset: row_.cfa.offset = static_cast<int64_t>(in.uleb()); return true;
            case DW_CFA_def_cfa_offset_sf: row_.cfa.offset = scaled(in.sleb()); return true;
            case DW_CFA_def_cfa_expression:
                // The offset survives, because hand-written code goes back to a register and expects it.
                row_.cfa = expression(Rule::is_expression, in, row_.cfa.offset);
                return true;
            default: return execute_for_register(opcode, in.uleb(), in);
        }
    }

    bool execute_for_register(uint8_t opcode, uint64_t number, Cursor& in) {
        switch (opcode) {
            case DW_CFA_def_cfa: row_.cfa = is_register(number, static_cast<int64_t>(in.uleb())); return true;
            case DW_CFA_def_cfa_sf: row_.cfa = is_register(number, scaled(in.sleb())); return true;
            case DW_CFA_def_cfa_register: row_.cfa = is_register(number, row_.cfa.offset); return true;
            case DW_CFA_offset_extended: return set(number, at_cfa(in.uleb()));
            case DW_CFA_offset_extended_sf: return set(number, at_cfa(in.sleb()));
            case DW_CFA_GNU_negative_offset_extended: return set(number, at_cfa(-in.uleb()));
            case DW_CFA_val_offset: return set(number, {.kind = Rule::is_cfa, .offset = scaled(in.uleb())});
            case DW_CFA_val_offset_sf: return set(number, {.kind = Rule::is_cfa, .offset = scaled(in.sleb())});
            case DW_CFA_restore_extended: return restore(number);
            case DW_CFA_undefined: return set(number, {.kind = Rule::undefined});
            case DW_CFA_same_value: return set(number, {});
            case DW_CFA_register: return set(number, is_register(in.uleb(), 0));
            case DW_CFA_expression: return set(number, expression(Rule::at_expression, in, 0));
            case DW_CFA_val_expression: return set(number, expression(Rule::is_expression, in, 0));
            default: return false;
        }
    }

    int64_t scaled(uint64_t factor) const {
        return static_cast<int64_t>(factor * static_cast<uint64_t>(entry_.data_alignment));
    }
    Rule at_cfa(uint64_t factor) const { return {.kind = Rule::at_cfa, .offset = scaled(factor)}; }
    static Rule is_register(uint64_t number, int64_t offset) {
        const auto known = static_cast<uint16_t>(number < register_count ? number : register_count);
        return {.kind = Rule::is_register, .number = known, .offset = offset};
    }
    static Rule expression(Rule::Kind kind, Cursor& in, int64_t offset) {
        const Bytes code = in.take(in.uleb());
        return {kind, 0, static_cast<uint32_t>(code.size), offset, code.data};
    }

    bool advance(uint64_t steps) {
        location_ += steps * entry_.code_alignment;
        return true;
    }
    uint64_t place_of(uint64_t column) const { return column == entry_.return_column ? program_counter : column; }
    bool set(uint64_t column, const Rule& rule) {
        if (place_of(column) < register_count) row_.registers[place_of(column)] = rule;
        return true;
    }
    bool restore(uint64_t column) {
        return place_of(column) >= register_count || set(column, initial_.registers[place_of(column)]);
    }
    bool remember() {
        if (depth_ == remembered_.size()) return false;
        remembered_[depth_++] = row_;
        return true;
    }
    bool recall() {
        if (depth_ == 0) return false;
        row_ = remembered_[--depth_];
        return true;
    }

    const FrameEntry& entry_;
    uint64_t code_;
    uint64_t location_;
    Row& row_;
    Row initial_;
    std::array<Row, 4> remembered_;  // Compilers nest one deep.
    size_t depth_ = 0;
};

}  // namespace

std::optional<FrameEntry> entry_at(const Bytes& section, uint64_t address) {
    const Bytes body = body_at(section, address);
    Cursor cursor(body);
    const auto distance_to_common = cursor.fixed<uint32_t>();
    FrameEntry entry;
    bool augmented = false;
    if (distance_to_common == 0 ||
        !read_common_entry(body_at(section, body.address - distance_to_common), entry, augmented)) {
        return std::nullopt;
    }
    entry.start = cursor.pointer(entry.pointer_encoding);
    entry.size = cursor.pointer(entry.pointer_encoding & 0x0f);
    Cursor data(cursor.take(augmented ? cursor.uleb() : 0));
    const uint8_t encoding = entry.language_data_encoding;
    if (encoding != DW_EH_PE_omit && Cursor(data).pointer(encoding & 0x0f) != 0)
        entry.language_data = data.pointer(encoding);
    entry.instructions = cursor.rest();
    return cursor.ok() ? std::optional(entry) : std::nullopt;
}

std::optional<uint64_t> entry_after(const Bytes& section, uint64_t address) {
    const Bytes body = body_at(section, address);
    return body.size != 0 ? std::optional(body.address + body.size) : std::nullopt;
}

EntryIndex::EntryIndex(const Bytes& bytes, uint64_t header) : bytes_(bytes), header_(header) {
    Cursor cursor(bytes, header);
    const uint8_t version = cursor.byte();
    const uint8_t section_encoding = cursor.byte();
    const uint8_t count_encoding = cursor.byte();
    if (version != 1 || cursor.byte() != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) return;
    cursor.pointer(section_encoding);
    const uint64_t count = cursor.pointer(count_encoding);
    table_ = cursor.address();
    if (cursor.ok() && count <= bytes.size / 8) size_ = count;
}

std::optional<FrameEntry> search_entry(const Bytes& bytes, uint64_t header, uint64_t code) {
    const EntryIndex index(bytes, header);
    uint64_t low = 0;
    for (uint64_t high = index.size(); low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        if (index.code(middle) <= code) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low == 0) return std::nullopt;
    const auto entry = index.entry(low - 1);
    return entry && entry->covers(code) ? entry : std::nullopt;
}

bool row_at(const FrameEntry& entry, uint64_t code, Row& row) {
    row = {};
    row.signal_frame = entry.signal_frame;
    return Interpreter(entry, code, row).run();
}

}  // namespace fulcrum::unwind
