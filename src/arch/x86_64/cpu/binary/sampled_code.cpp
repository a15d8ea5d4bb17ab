#include "binary/sampled_code.h"

#include <algorithm>
#include <cerrno>
#include <vector>

#include "cpu/binary/whole_instruction.h"

namespace fulcrum::binary {
namespace {

// Decoding from anywhere soon falls in step, so this takes the first start that arrives at `end`.
std::vector<WholeInstruction> instructions_before(std::span<const uint8_t> code, size_t end) {
    constexpr size_t reach = 48;
    std::vector<WholeInstruction> found;
    for (size_t start = end - std::min(end, reach); start < end; ++start) {
        found.clear();
        size_t at = start;
        while (at < end && found.emplace_back().decode(code.subspan(at))) at += found.back().head.length;
        if (at == end) return found;
    }
    return {};
}

bool leaves(const WholeInstruction& instruction) {
    return instruction.calls() || instruction.head.meta.category == ZYDIS_CATEGORY_UNCOND_BR ||
           instruction.head.meta.category == ZYDIS_CATEGORY_RET;
}

bool changes(const WholeInstruction& instruction, ZydisRegister wanted) {
    return wanted != ZYDIS_REGISTER_NONE &&
           std::ranges::any_of(instruction.all_operands(), [&](const ZydisDecodedOperand& operand) {
               return is_written(operand) && register_in(operand) == whole_register(wanted);
           });
}

// The kernel puts the result where the number was, so the number is read from the code that set it.
std::optional<long> number_of_call(std::span<const WholeInstruction> before) {
    ZydisRegister holder = ZYDIS_REGISTER_RAX;
    for (auto one = before.rbegin(); one != before.rend() && !leaves(*one); ++one) {
        if (one->head.mnemonic == ZYDIS_MNEMONIC_SYSCALL) break;
        if (!changes(*one, holder)) continue;
        const ZydisDecodedOperand& source = one->operands[1];
        if (one->head.mnemonic == ZYDIS_MNEMONIC_XOR && register_in(source) == holder) return 0;
        if (one->head.mnemonic != ZYDIS_MNEMONIC_MOV || source.type == ZYDIS_OPERAND_TYPE_MEMORY) break;
        if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return source.imm.value.s;
        holder = register_in(source);
    }
    return std::nullopt;
}

uint8_t dwarf_number(ZydisRegister known) {
    constexpr std::array<uint8_t, 8> first_eight = {0, 2, 1, 3, 7, 6, 4, 5};
    if (known == ZYDIS_REGISTER_RIP) return unwind::program_counter;
    if (ZydisRegisterGetClass(known) != ZYDIS_REGCLASS_GPR64) return MemoryAccess::no_register;
    const auto id = static_cast<uint8_t>(ZydisRegisterGetId(known));
    return id < first_eight.size() ? first_eight[id] : id;
}

// An instruction, and how far past the sample's address it ends.
struct Nearby {
    WholeInstruction instruction;
    int64_t end;
};

std::optional<MemoryAccess> access_of(const Nearby& one) {
    const ZydisDecodedOperand* operand = one.instruction.memory();
    if (operand == nullptr || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM || one.instruction.head.address_width != 64 ||
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
        return std::nullopt;
    return MemoryAccess{dwarf_number(operand->mem.base),
                        dwarf_number(operand->mem.index),
                        operand->mem.scale,
                        operand->mem.disp.value + (operand->mem.base == ZYDIS_REGISTER_RIP ? one.end : 0),
                        is_written(*operand),
                        (one.instruction.head.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 ||
                            one.instruction.head.mnemonic == ZYDIS_MNEMONIC_XCHG};
}

// Of the first of `run`. In a load, an addition and a store, it is the load that waits.
std::optional<MemoryAccess> shared_access(std::span<const Nearby> run) {
    std::optional<MemoryAccess> found = access_of(run.front());
    if (!found || found->base == unwind::stack_pointer) return std::nullopt;
    const auto& memory = run.front().instruction.memory()->mem;
    for (const Nearby& later : run.subspan(1)) {
        const std::optional<MemoryAccess> other = access_of(later);
        if (other && other->is_written && other->base == found->base && other->index == found->index &&
            other->displacement == found->displacement)
            found->is_written = true;
        if (changes(later.instruction, memory.index) ||
            (memory.base != ZYDIS_REGISTER_RIP && changes(later.instruction, memory.base)))
            break;
    }
    return found;
}

void add_operands(const WholeInstruction& instruction, unwind::Denormals& registers) {
    const std::optional<Arithmetic> arithmetic = instruction.arithmetic();
    // Most processors add and compare denormals at full speed.
    const auto is_named = [&](const char* part) { return instruction.is_named(part); };
    if (!arithmetic || std::ranges::none_of(std::array{"mul", "div", "sqrt", "fm", "fnm"}, is_named)) return;
    for (const ZydisDecodedOperand& operand : instruction.all_operands()) {
        const unsigned number = register_in(operand) - ZYDIS_REGISTER_ZMM0;
        if (number < 16 && is_read(operand))
            (arithmetic->element_bytes == 4 ? registers.floats : registers.doubles) |= 1U << number;
    }
}

}  // namespace

SampledCode examine_sampled_code(std::span<const uint8_t> code, uint64_t start, uint64_t address) {
    constexpr size_t most_after = 8;
    SampledCode found;
    if (address - start >= code.size()) return found;
    const std::vector<WholeInstruction> before = instructions_before(code, address - start);
    if (before.empty()) return found;
    found.follows_system_call = before.back().head.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
    if (found.follows_system_call) found.system_call = number_of_call(std::span(before).first(before.size() - 1));

    std::vector<Nearby> run = {{before.back(), 0}};
    for (WholeInstruction next = {};
         run.size() <= most_after && next.decode(code.subspan(address - start + run.back().end));) {
        run.push_back({next, run.back().end + next.head.length});
        if (leaves(next)) break;
    }
    if (run.size() < 2) return found;
    found.next = access_of(run[1]);
    const WholeInstruction& last = before.back();
    const ZydisDecodedOperand* memory = leaves(last) ? nullptr : last.memory();
    if (memory == nullptr) {
        found.slow = shared_access(std::span(run).subspan(1));
    } else if (!changes(last, memory->mem.base) && !changes(last, memory->mem.index)) {
        found.slow = shared_access(run);
    }
    add_operands(last, found.operands);
    add_operands(run[1].instruction, found.operands);
    return found;
}

std::optional<SystemCall> system_call_in(const SampledCode& code, const unwind::Registers& registers) {
    if (!is_in_system_call(registers)) return std::nullopt;
    const auto result = static_cast<int64_t>(registers[0]);
    return SystemCall{code.system_call, registers[5], registers[1],
                      result != -ENOSYS ? std::optional(result) : std::nullopt};
}

}  // namespace fulcrum::binary
