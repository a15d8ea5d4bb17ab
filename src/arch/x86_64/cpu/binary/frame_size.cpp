#include "binary/frame_size.h"

#include <Zydis/Zydis.h>

#include <array>

namespace fulcrum::binary {

uint64_t least_frame_size(const unwind::Bytes& function) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    uint64_t size = 8;
    constexpr uint64_t longest_prologue = 256;
    for (uint64_t at = 0; at < function.size && at < longest_prologue; at += instruction.length) {
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, function.data + at, function.size - at, &instruction,
                                               operands.data())))
            break;
        const ZydisInstructionCategory category = instruction.meta.category;
        // An early exit may come before the prologue. A branch after it ends it.
        const bool branches = category == ZYDIS_CATEGORY_COND_BR && size > 8;
        if (branches || category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET ||
            category == ZYDIS_CATEGORY_UNCOND_BR)
            break;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_PUSH) size += 8;
        const bool moves_stack =
            instruction.operand_count_visible == 2 && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[0].reg.value == ZYDIS_REGISTER_RSP && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        if (!moves_stack) continue;
        const int64_t amount = operands[1].imm.value.s;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_SUB && amount > 0) size += amount;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_ADD && amount < 0) size -= amount;
    }
    return size;
}

}  // namespace fulcrum::binary
