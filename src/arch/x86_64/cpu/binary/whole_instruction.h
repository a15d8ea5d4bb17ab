// An instruction with all of its operands, for the analyses that follow registers.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <optional>
#include <span>
#include <string_view>

namespace fulcrum::binary {

inline ZydisRegister whole_register(ZydisRegister part) {
    const ZydisRegister found = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    return found != ZYDIS_REGISTER_NONE ? found : part;
}

inline bool is_read(const ZydisDecodedOperand& operand) {
    return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
}
inline bool is_written(const ZydisDecodedOperand& operand) {
    return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}
// The whole register that it is a part of, or none.
inline ZydisRegister register_in(const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? whole_register(operand.reg.value) : ZYDIS_REGISTER_NONE;
}

// Of floating-point arithmetic.
struct Arithmetic {
    uint8_t element_bytes;
    bool is_packed;
};

struct WholeInstruction {
    ZydisDecodedInstruction head;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

    bool decode(std::span<const uint8_t> code) {
        ZydisDecoder decoder;
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &head, operands.data()));
    }
    bool jumps() const {
        return head.meta.category == ZYDIS_CATEGORY_COND_BR || head.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
    }
    bool calls() const { return head.meta.category == ZYDIS_CATEGORY_CALL; }
    std::span<const ZydisDecodedOperand> all_operands() const { return {operands.data(), head.operand_count}; }
    bool is_named(std::string_view part) const {
        return std::string_view(ZydisMnemonicGetString(head.mnemonic)).find(part) != std::string_view::npos;
    }

    // The memory that it writes, or else reads. Null if it touches none.
    const ZydisDecodedOperand* memory() const {
        const ZydisDecodedOperand* found = nullptr;
        for (const ZydisDecodedOperand& operand : all_operands()) {
            if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) continue;
            if (found == nullptr || is_written(operand)) found = &operand;
        }
        return head.mnemonic != ZYDIS_MNEMONIC_NOP ? found : nullptr;
    }

    std::optional<Arithmetic> arithmetic() const {
        const std::string_view name = ZydisMnemonicGetString(head.mnemonic);
        const std::string_view end = name.substr(name.size() - 2);
        const bool is_float = (end[0] == 's' || end[0] == 'p') && (end[1] == 's' || end[1] == 'd');
        if (!is_float || name.starts_with("p") || name.starts_with("vp")) return std::nullopt;
        for (const char* operation : {"add", "sub", "mul", "div", "sqrt", "max", "min"}) {
            if (is_named(operation)) return Arithmetic{static_cast<uint8_t>(end[1] == 's' ? 4 : 8), end[0] == 'p'};
        }
        return std::nullopt;
    }
};

}  // namespace fulcrum::binary
