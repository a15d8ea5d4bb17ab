#include <Zydis/Zydis.h>

#include "binary/patch/register_calls.h"

namespace fulcrum::binary {
namespace {

// As instructions number them, or -1.
int general_register(const ZydisDecodedOperand& operand) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return -1;
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? whole - ZYDIS_REGISTER_RAX : -1;
}

}  // namespace

RegisterCalls::Effect RegisterCalls::decode_effect(const Instruction& instruction) const {
    constexpr uint32_t changed_by_calls = 0x0fc7;
    // The copy of a call uses it.
    constexpr int r11 = 11;
    const std::span<const uint8_t> code = code_in(map_.file(), {instruction.address, instruction.end()});
    ZydisDecoder whole;
    ZydisDecoderInit(&whole, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded = {};
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands = {};
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&whole, code.data(), code.size(), &decoded, operands.data())))
        return {UINT32_MAX};
    if (const int called = general_register(operands[0]); instruction.calls())
        return {changed_by_calls, -1, called != r11 ? called : -1};
    Effect effect;
    for (const ZydisDecodedOperand& operand : std::span(operands).first(decoded.operand_count)) {
        if (general_register(operand) >= 0 && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
            effect.writes |= 1U << general_register(operand);
    }
    if (decoded.mnemonic != ZYDIS_MNEMONIC_MOV || decoded.operand_width != 64) return effect;
    effect.copied = general_register(operands[1]);
    if (instruction.field != 0) effect.loaded = map_.linkage().imported_into(instruction.target);
    return effect;
}

}  // namespace fulcrum::binary
