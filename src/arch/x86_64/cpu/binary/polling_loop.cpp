#include "binary/polling_loop.h"

#include <algorithm>
#include <set>

#include "cpu/binary/whole_instruction.h"

namespace fulcrum::binary {
namespace {

// What one pass through a loop does.
class Pass {
public:
    void add(const WholeInstruction& instruction) {
        const ZydisMnemonic mnemonic = instruction.head.mnemonic;
        pauses_ = pauses_ || mnemonic == ZYDIS_MNEMONIC_PAUSE;
        if (mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_PAUSE || instruction.jumps()) return;
        const std::span operands(instruction.operands.data(), instruction.head.operand_count);
        for (const ZydisDecodedOperand& operand : operands) {
            if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0)
                read(operand.reg.value);
            if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
            read(operand.mem.base);
            read(operand.mem.index);
            loads_ = loads_ || (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
            // An exchange is how a spin lock tries again.
            const bool tries_lock = mnemonic == ZYDIS_MNEMONIC_XCHG || mnemonic == ZYDIS_MNEMONIC_CMPXCHG;
            has_effect_ = has_effect_ || ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 && !tries_lock);
        }
        for (const ZydisDecodedOperand& operand : operands) {
            if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
                written_.insert(whole_register(operand.reg.value));
        }
        has_effect_ = has_effect_ || instruction.head.meta.category == ZYDIS_CATEGORY_SYSCALL;
    }

    // Either it says that it waits, or no pass leaves anything for the next.
    bool only_waits() const {
        const bool carries =
            std::ranges::any_of(inputs_, [&](ZydisRegister input) { return written_.contains(input); });
        return !has_effect_ && (pauses_ || (loads_ && !carries));
    }

private:
    void read(ZydisRegister part) {
        if (part != ZYDIS_REGISTER_NONE && !written_.contains(whole_register(part)))
            inputs_.insert(whole_register(part));
    }

    std::set<ZydisRegister> inputs_;
    std::set<ZydisRegister> written_;
    bool pauses_ = false;
    bool loads_ = false;
    bool has_effect_ = false;
};

}  // namespace

std::optional<AddressRange> polling_loop_around(std::span<const uint8_t> code, uint64_t start, uint64_t address) {
    WholeInstruction instruction = {};
    const auto decode_at = [&](uint64_t at) {
        return at - start < code.size() && instruction.decode(code.subspan(at - start));
    };
    AddressRange loop = {UINT64_MAX, address};
    while (loop.start > address) {
        if (loop.end > address + longest_polling_loop || !decode_at(loop.end)) return std::nullopt;
        loop.end += instruction.head.length;
        if (instruction.jumps() && instruction.head.raw.imm[0].is_relative != 0)
            loop.start = loop.end + instruction.head.raw.imm[0].value.s;
    }
    if (loop.end - loop.start > longest_polling_loop) return std::nullopt;
    Pass pass;
    bool has_address = false;
    for (uint64_t at = loop.start; at < loop.end; at += instruction.head.length) {
        if (!decode_at(at)) return std::nullopt;
        has_address = has_address || at == address;
        pass.add(instruction);
    }
    return has_address && pass.only_waits() ? std::optional(loop) : std::nullopt;
}

}  // namespace fulcrum::binary
