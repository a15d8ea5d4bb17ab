#include "cpu/binary/register_calls.h"

#include <Zydis/Zydis.h>

#include <set>

namespace fulcrum::binary {
namespace {

// As instructions number them, or -1.
int general_register(const ZydisDecodedOperand& operand) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return -1;
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? whole - ZYDIS_REGISTER_RAX : -1;
}

}  // namespace

const RegisterCalls::Effect& RegisterCalls::effect_of(uint32_t step) {
    constexpr uint16_t changed_by_calls = 0x0fc7;
    const auto [entry, added] = effects_.try_emplace(step);
    Effect& effect = entry->second;
    if (!added) return effect;
    const std::span<const uint8_t> code = code_in(map_.file(), {body_[step].address, body_[step].end()});
    ZydisDecoder whole;
    ZydisDecoderInit(&whole, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction decoded = {};
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands = {};
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&whole, code.data(), code.size(), &decoded, operands.data())))
        return effect = {UINT16_MAX};
    if (body_[step].calls()) return effect = {changed_by_calls, -1, general_register(operands[0])};
    for (const ZydisDecodedOperand& operand : std::span(operands).first(decoded.operand_count)) {
        if (general_register(operand) >= 0 && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
            effect.writes |= 1 << general_register(operand);
    }
    if (decoded.mnemonic != ZYDIS_MNEMONIC_MOV || decoded.operand_width != 64) return effect;
    effect.copied = general_register(operands[1]);
    if (body_[step].field != 0) effect.loaded = map_.linkage().imported_into(body_[step].target);
    return effect;
}

const char* RegisterCalls::import_at(uint32_t call) {
    // The copy of the call uses it.
    constexpr int r11 = 11;
    const int called = body_[call].flow == Flow::indirect_call && body_[call].field == 0 ? effect_of(call).called : -1;
    if (called < 0 || called == r11) return nullptr;
    const char* found = nullptr;
    std::set<std::pair<uint32_t, int>> seen;
    // Each is a step, and a register whose value before that step is wanted.
    for (std::vector<std::pair<uint32_t, int>> wanted = {{call, called}}; !wanted.empty();) {
        const auto [step, number] = wanted.back();
        wanted.pop_back();
        if (step == body_.entry()) return nullptr;
        std::vector<uint32_t> sources(body_.sources_of(step).begin(), body_.sources_of(step).end());
        if (step != 0 && body_.adjoins_next(step - 1) && !body_[step - 1].ends_flow() && !body_[step - 1].dead)
            sources.push_back(step - 1);
        for (const uint32_t source : sources) {
            if (!seen.emplace(source, number).second) continue;
            const Effect& effect = effect_of(source);
            if ((effect.writes >> number & 1) == 0 || effect.copied >= 0) {
                wanted.emplace_back(source, (effect.writes >> number & 1) == 0 ? number : effect.copied);
            } else if (effect.loaded == nullptr || (found != nullptr && found != effect.loaded)) {
                return nullptr;
            } else {
                found = effect.loaded;
            }
        }
    }
    return found;
}

}  // namespace fulcrum::binary
