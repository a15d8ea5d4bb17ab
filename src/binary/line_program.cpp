// DWARF 5, section 6.2.
#include "binary/line_program.h"

#include <dwarf.h>

#include <algorithm>
#include <span>
#include <utility>

namespace fulcrum::binary {
namespace {

struct LineHeader {
    uint8_t instruction_size = 1;
    bool begins_statement = false;
    int line_base = 0;
    uint8_t line_range = 0;
    uint8_t opcode_base = 0;
    unwind::Bytes operand_counts;
    unwind::Bytes program;
};

LineHeader read_line_header(unwind::Cursor section) {
    const auto length = section.fixed<uint32_t>();
    const bool is_wide = length == UINT32_MAX;
    unwind::Cursor unit(section.take(is_wide ? section.fixed<uint64_t>() : length));
    const auto version = unit.fixed<uint16_t>();
    if (version >= 5) unit.take(2);
    unwind::Cursor in(unit.take(is_wide ? unit.fixed<uint64_t>() : unit.fixed<uint32_t>()));
    LineHeader header;
    header.instruction_size = in.byte();
    if (version >= 4) in.byte();
    header.begins_statement = in.byte() != 0;
    header.line_base = static_cast<int>(in.byte() ^ 0x80U) - 0x80;
    header.line_range = in.byte();
    header.opcode_base = in.byte();
    header.operand_counts = in.take(header.opcode_base - 1U);
    if (in.ok() && header.line_range != 0) header.program = unit.rest();
    return header;
}

// Returns whether the instruction makes a row.
bool run_instruction(const LineHeader& header, unwind::Cursor& in, LineRow& row) {
    const auto advance = [&](uint64_t instructions) { row.address += instructions * header.instruction_size; };
    const uint8_t opcode = in.byte();
    if (opcode >= header.opcode_base) {
        advance((opcode - header.opcode_base) / header.line_range);
        row.line += header.line_base + (opcode - header.opcode_base) % header.line_range;
        return true;
    }
    switch (opcode) {
        case 0: {
            unwind::Cursor extended(in.take(in.uleb()));
            const uint8_t which = extended.byte();
            if (which == DW_LNE_set_address) row.address = extended.fixed<uint64_t>();
            return row.ends_sequence = which == DW_LNE_end_sequence;
        }
        case DW_LNS_copy: return true;
        case DW_LNS_advance_pc: advance(in.uleb()); break;
        case DW_LNS_advance_line: row.line += static_cast<uint32_t>(in.sleb()); break;
        case DW_LNS_set_file: row.file = static_cast<uint32_t>(in.uleb()); break;
        case DW_LNS_set_column: row.column = static_cast<uint32_t>(in.uleb()); break;
        case DW_LNS_negate_stmt: row.begins_statement = !row.begins_statement; break;
        case DW_LNS_const_add_pc: advance((255 - header.opcode_base) / header.line_range); break;
        case DW_LNS_fixed_advance_pc: row.address += in.fixed<uint16_t>(); break;
        default:
            for (uint8_t left = header.operand_counts.data[opcode - 1]; left != 0; --left) in.uleb();
    }
    return false;
}

}  // namespace

std::vector<LineRow> run_line_program(const unwind::Bytes& section, uint64_t offset) {
    const LineHeader header = read_line_header({section, section.address + offset});
    std::vector<LineRow> rows;
    std::vector<std::pair<size_t, size_t>> sequences;
    const LineRow first = {.begins_statement = header.begins_statement};
    LineRow row = first;
    size_t start = 0;
    for (unwind::Cursor in(header.program); in.more();) {
        if (!run_instruction(header, in, row)) continue;
        rows.push_back(row);
        if (!row.ends_sequence) continue;
        const std::span sequence = std::span(rows).subspan(start);
        // Linkers move what they discard to the address 0, 1, -1 or -2.
        const bool is_kept =
            sequence.front().address + 2 > 3 && std::ranges::is_sorted(sequence, {}, &LineRow::address);
        is_kept ? void(sequences.emplace_back(std::exchange(start, rows.size()), rows.size())) : rows.resize(start);
        row = first;
    }
    std::ranges::stable_sort(sequences, {}, [&](const auto& sequence) { return rows[sequence.first].address; });
    std::vector<LineRow> sorted;
    sorted.reserve(rows.size());
    for (const auto& [from, to] : sequences) {
        // Of functions that were folded into one, the first keeps its lines.
        if (sorted.empty() || rows[from].address >= sorted.back().address)
            std::ranges::copy(std::span(rows).subspan(from, to - from), std::back_inserter(sorted));
    }
    return sorted;
}

}  // namespace fulcrum::binary
