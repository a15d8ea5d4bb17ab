#include "binary/code_quality.h"

#include <map>
#include <set>

#include "binary/loops.h"
#include "cpu/binary/whole_instruction.h"

namespace fulcrum::binary {
namespace {

WholeInstruction whole_of(const ElfFile& file, const Instruction& instruction) {
    WholeInstruction whole = {};
    whole.decode(code_in(file, {instruction.address, instruction.end()}));
    return whole;
}

std::vector<WholeInstruction> whole_of(const ElfFile& file, std::span<const Instruction> code) {
    std::vector<WholeInstruction> found;
    for (const Instruction& instruction : code) {
        if (!instruction.is_filler()) found.push_back(whole_of(file, instruction));
    }
    return found;
}

bool is_vector(ZydisRegister whole) { return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_ZMM; }
bool is_general(ZydisRegister whole) { return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64; }

using Steps = std::map<ZydisRegister, int64_t>;

// By how much each pass moves the general registers that it changes. None unless all of them only count.
std::optional<Steps> steps_of(const std::vector<WholeInstruction>& loop) {
    Steps steps;
    for (const WholeInstruction& one : loop) {
        const ZydisRegister target = one.head.operand_count != 0 ? register_in(one.operands[0]) : ZYDIS_REGISTER_NONE;
        if (!is_general(target) || !is_written(one.operands[0])) continue;
        const ZydisMnemonic mnemonic = one.head.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC) {
            steps[target] += mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
        } else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
                   one.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            steps[target] += (mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1) * one.operands[1].imm.value.s;
        } else {
            return std::nullopt;
        }
    }
    return steps;
}

bool goes_in_order(const std::vector<WholeInstruction>& loop, Steps steps) {
    std::vector<ArrayAccess> accesses;
    for (const WholeInstruction& one : loop) {
        const ZydisDecodedOperand* operand = one.memory();
        if (operand == nullptr) continue;
        const auto& memory = operand->mem;
        if (memory.type != ZYDIS_MEMOP_TYPE_MEM) return false;
        accesses.push_back({{memory.base, memory.index},
                            steps[memory.base] + steps[memory.index] * memory.scale,
                            operand->size / 8,
                            memory.disp.value,
                            is_written(*operand)});
    }
    return are_in_order(accesses);
}

// The vector registers whose values pass from one pass to the next.
std::set<ZydisRegister> carried_by(const std::vector<WholeInstruction>& loop) {
    std::set<ZydisRegister> inputs;
    std::set<ZydisRegister> outputs;
    for (const WholeInstruction& one : loop) {
        const bool clears = one.is_named("xor") && register_in(one.operands[0]) == register_in(one.operands[1]);
        for (const ZydisDecodedOperand& operand : one.all_operands()) {
            if (is_read(operand) && !clears && !outputs.contains(register_in(operand)))
                inputs.insert(register_in(operand));
        }
        for (const ZydisDecodedOperand& operand : one.all_operands()) {
            if (is_written(operand)) outputs.insert(register_in(operand));
        }
    }
    std::erase_if(inputs, [&](ZydisRegister input) { return !is_vector(input) || !outputs.contains(input); });
    return inputs;
}

// It is only ever added to.
bool is_sum(const std::vector<WholeInstruction>& loop, ZydisRegister total) {
    return std::ranges::all_of(loop, [&](const WholeInstruction& one) {
        if (std::ranges::count(one.all_operands(), total, register_in) == 0) return true;
        const bool adds = one.is_named("fm") || one.is_named("fnm") ? one.is_named("231") : one.is_named("add");
        return adds && register_in(one.operands[0]) == total;
    });
}

}  // namespace

std::string disassemble(const ElfFile& file, const Instruction& instruction) {
    static const ZydisFormatter formatter = [] {
        ZydisFormatter made;
        ZydisFormatterInit(&made, ZYDIS_FORMATTER_STYLE_INTEL);
        ZydisFormatterSetProperty(&made, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
        for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                   ZYDIS_FORMATTER_PROP_IMM_PADDING})
            ZydisFormatterSetProperty(&made, padding, static_cast<ZyanUPointer>(ZYDIS_PADDING_DISABLED));
        return made;
    }();
    const WholeInstruction whole = whole_of(file, instruction);
    std::array<char, 256> text = {};
    ZydisFormatterFormatInstruction(&formatter, &whole.head, whole.operands.data(), whole.head.operand_count_visible,
                                    text.data(), text.size(), instruction.address, nullptr);
    return text.data();
}

// Optimised code goes to its frame that often only when it has used up the registers.
bool looks_unoptimised(const ElfFile& file, std::span<const Instruction> function) {
    constexpr size_t prologue = 4;
    const auto sets_frame = [&](const Instruction& instruction) {
        const WholeInstruction one = whole_of(file, instruction);
        return one.head.mnemonic == ZYDIS_MNEMONIC_MOV && register_in(one.operands[0]) == ZYDIS_REGISTER_RBP &&
               register_in(one.operands[1]) == ZYDIS_REGISTER_RSP;
    };
    if (std::ranges::none_of(function.first(std::min(function.size(), prologue)), sets_frame)) return false;
    size_t in_frame = 0;
    size_t in_rare_registers = 0;
    const std::vector<WholeInstruction> code = whole_of(file, function);
    for (const WholeInstruction& one : code) {
        const ZydisDecodedOperand* memory = one.memory();
        in_frame += memory != nullptr && memory->mem.base == ZYDIS_REGISTER_RBP ? 1 : 0;
        const ZydisRegister first = one.head.operand_count != 0 ? register_in(one.operands[0]) : ZYDIS_REGISTER_NONE;
        const bool is_rare = (first >= ZYDIS_REGISTER_R10 && first <= ZYDIS_REGISTER_R15) ||
                             (first >= ZYDIS_REGISTER_ZMM8 && first <= ZYDIS_REGISTER_ZMM31);
        in_rare_registers += is_rare ? 1 : 0;
    }
    return in_frame >= 2 && 6 * in_frame >= code.size() && 16 * in_rare_registers <= in_frame;
}

std::optional<ArrayLoop> as_array_loop(const ElfFile& file, std::span<const Instruction> loop) {
    const auto goes_on = [](const Instruction& one) { return one.flow == Flow::next || one.flow == Flow::nop; };
    if (!std::ranges::all_of(loop.first(loop.size() - 1), goes_on)) return std::nullopt;
    const std::vector<WholeInstruction> code = whole_of(file, loop);
    const std::optional<Steps> steps = steps_of(code);
    if (!steps || !goes_in_order(code, *steps)) return std::nullopt;
    ArrayLoop found;
    for (const WholeInstruction& one : code) {
        const std::optional<Arithmetic> arithmetic = one.arithmetic();
        // Its test for the end may depend on the data.
        if (one.is_named("comis")) return std::nullopt;
        if (!arithmetic) continue;
        const unsigned packed = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, one.operands[0].reg.value) / 8;
        found.element_bytes = std::max(found.element_bytes, arithmetic->element_bytes);
        found.vector_bytes =
            std::max<uint8_t>(found.vector_bytes, arithmetic->is_packed ? packed : arithmetic->element_bytes);
    }
    for (const ZydisRegister carried : carried_by(code)) {
        if (!is_sum(code, carried)) return std::nullopt;
        found.has_reduction = true;
    }
    return found.element_bytes != 0 ? std::optional(found) : std::nullopt;
}

std::vector<size_t> divisions_by_invariant(const ElfFile& file, std::span<const Instruction> loop) {
    std::set<ZydisRegister> changed;
    std::vector<std::pair<size_t, ZydisDecodedOperand>> divisors;
    for (size_t i = 0; i < loop.size(); ++i) {
        const WholeInstruction one = whole_of(file, loop[i]);
        if (one.calls()) return {};
        for (const ZydisDecodedOperand& operand : one.all_operands()) {
            if (is_written(operand) && operand.type == ZYDIS_OPERAND_TYPE_REGISTER)
                changed.insert(register_in(operand));
        }
        if (one.is_named("div") && one.head.operand_count_visible != 0)
            divisors.emplace_back(i, one.operands[one.head.operand_count_visible - 1]);
    }
    changed.erase(ZYDIS_REGISTER_RIP);
    std::vector<size_t> found;
    for (const auto& [index, divisor] : divisors) {
        // A slot of the frame may be a variable of the loop's.
        const bool varies = divisor.type == ZYDIS_OPERAND_TYPE_MEMORY
                                ? changed.contains(divisor.mem.base) || changed.contains(divisor.mem.index) ||
                                      divisor.mem.base == ZYDIS_REGISTER_RSP || divisor.mem.base == ZYDIS_REGISTER_RBP
                                : changed.contains(register_in(divisor));
        if (!varies) found.push_back(index);
    }
    return found;
}

// Compilers too stop at 32, since wider ones may lower the clock.
uint32_t widest_useful_vectors() { return __builtin_cpu_supports("avx2") ? 32 : 16; }

}  // namespace fulcrum::binary
