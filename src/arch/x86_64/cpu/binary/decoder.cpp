#include <Zydis/Zydis.h>

#include "binary/instruction.h"

namespace fulcrum::binary {
namespace {

const ZydisDecoder& decoder() {
    static const ZydisDecoder made = [] {
        ZydisDecoder fresh;
        ZydisDecoderInit(&fresh, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        // Twice as fast, and the encoding's own fields say all that is needed.
        ZydisDecoderEnableMode(&fresh, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
        return fresh;
    }();
    return made;
}

Flow flow_of(const ZydisDecodedInstruction& decoded) {
    const bool relative = decoded.raw.imm[0].is_relative != 0;
    switch (decoded.mnemonic) {
        case ZYDIS_MNEMONIC_NOP: return Flow::nop;
        case ZYDIS_MNEMONIC_JMP: return relative ? Flow::jump : Flow::indirect_jump;
        case ZYDIS_MNEMONIC_CALL: return relative ? Flow::call : Flow::indirect_call;
        case ZYDIS_MNEMONIC_RET: return Flow::leave;
        case ZYDIS_MNEMONIC_INT3: return Flow::trap;
        case ZYDIS_MNEMONIC_UD0:
        case ZYDIS_MNEMONIC_UD1:
        case ZYDIS_MNEMONIC_UD2:
        case ZYDIS_MNEMONIC_HLT: return Flow::stop;
        // The kernel and signal handlers judge these by their address.
        case ZYDIS_MNEMONIC_SYSCALL:
        case ZYDIS_MNEMONIC_SYSENTER:
        case ZYDIS_MNEMONIC_INT:
        case ZYDIS_MNEMONIC_ENDBR64: return Flow::pinned;
        default: break;
    }
    if (!relative) return Flow::next;
    const unsigned conditions = decoded.opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;
    return (decoded.opcode & 0xf0U) == conditions ? Flow::branch : Flow::pinned_branch;
}

Hint hint_of(const ZydisDecodedInstruction& decoded) {
    const auto& modrm = decoded.raw.modrm;
    const bool on_stack_pointer = modrm.mod == 3 && modrm.rm == 4 && decoded.raw.rex.B == 0;
    switch (decoded.mnemonic) {
        case ZYDIS_MNEMONIC_LEA: return Hint::takes_address;
        case ZYDIS_MNEMONIC_ENDBR64: return Hint::landing;
        case ZYDIS_MNEMONIC_POP: return Hint::pops;
        case ZYDIS_MNEMONIC_LEAVE: return Hint::shrinks_stack;
        case ZYDIS_MNEMONIC_ADD:
            if (decoded.raw.imm[0].size != 0) return on_stack_pointer ? Hint::shrinks_stack : Hint::none;
            return modrm.mod == 3 ? Hint::adds_registers : Hint::none;
        case ZYDIS_MNEMONIC_JMP: {
            constexpr uint8_t notrack = 0x3e;
            if (decoded.raw.prefix_count != 0 && decoded.raw.prefixes[0].value == notrack) return Hint::untracked;
            const bool is_indexed = modrm.rm == 4 && decoded.raw.sib.scale == 3;
            return modrm.mod == 3 || is_indexed ? Hint::dispatches : Hint::none;
        }
        default: return Hint::none;
    }
}

bool may_fault(const ZydisDecodedInstruction& decoded) {
    if (decoded.mnemonic == ZYDIS_MNEMONIC_DIV || decoded.mnemonic == ZYDIS_MNEMONIC_IDIV) return true;
    const auto& modrm = decoded.raw.modrm;
    if ((decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) == 0 || modrm.mod == 3 || (modrm.mod == 0 && modrm.rm == 5) ||
        decoded.mnemonic == ZYDIS_MNEMONIC_LEA || decoded.mnemonic == ZYDIS_MNEMONIC_NOP)
        return false;
    const bool in_frame = modrm.rm == 5 || (modrm.rm == 4 && decoded.raw.sib.base == 4);
    return !in_frame || decoded.raw.rex.B != 0;
}

bool decode_one(std::span<const uint8_t> code, uint64_t address, Instruction& out) {
    ZydisDecodedInstruction decoded;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder(), nullptr, code.data(), code.size(), &decoded)))
        return false;
    out = {static_cast<uint32_t>(address),
           0,
           0,
           decoded.length,
           0,
           0,
           flow_of(decoded),
           hint_of(decoded),
           may_fault(decoded)};
    const auto& immediate = decoded.raw.imm[0];
    const auto& displacement = decoded.raw.disp;
    const bool from_here = (decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && decoded.raw.modrm.mod == 0 &&
                           decoded.raw.modrm.rm == 5 && displacement.size == 32;
    if (immediate.is_relative != 0 || from_here) {
        out.field = from_here ? displacement.offset : immediate.offset;
        out.field_size = (from_here ? displacement.size : immediate.size) / 8;
        out.target = static_cast<uint32_t>(out.end() + (from_here ? displacement.value : immediate.value.s));
    }
    if (immediate.is_relative == 0 && immediate.size >= 32) out.constant = static_cast<uint32_t>(immediate.value.u);
    return true;
}

}  // namespace

bool decode(const ElfFile& file, AddressRange range, std::vector<Instruction>& out) {
    std::span<const uint8_t> code = code_in(file, range);
    if (code.empty()) return false;
    constexpr size_t usual_length = 4;
    if (out.empty()) out.reserve(code.size() / usual_length + 8);
    for (Instruction next; !code.empty(); code = code.subspan(next.length)) {
        if (!decode_one(code, range.end - code.size(), next)) return false;
        out.push_back(next);
    }
    return true;
}

// Their entries are whole distances or addresses, which CodeMap finds by itself.
std::vector<ScaledTable> scaled_tables_of(const ElfFile& /*file*/, std::span<const Instruction> /*code*/) { return {}; }

}  // namespace fulcrum::binary
