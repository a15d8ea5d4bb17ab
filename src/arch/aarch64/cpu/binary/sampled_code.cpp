#include "binary/sampled_code.h"

#include "cpu/binary/operands.h"

namespace fulcrum::binary {
namespace {

std::optional<MemoryAccess> access_of(const a64::Operands& operands) {
    if (!operands.memory) return std::nullopt;
    const a64::Access& memory = *operands.memory;
    return MemoryAccess{memory.base, memory.index, memory.scale, memory.displacement, memory.stores, memory.is_atomic};
}

bool goes_elsewhere(a64::Word word) { return a64::is_b(word) || a64::is_bl(word) || (word & 0xfe000000) == 0xd6000000; }

bool changes_address(const a64::Operands& operands, const MemoryAccess& access) {
    const a64::RegisterBits index = access.index != MemoryAccess::no_register ? a64::general(access.index) : 0;
    return (operands.writes & (a64::general(access.base) | index)) != 0;
}

// Of the instruction at `offset`. In a load, an addition and a store, it is the load that waits.
std::optional<MemoryAccess> shared_access(std::span<const uint8_t> code, size_t offset) {
    constexpr size_t most_after = 8;
    std::optional<MemoryAccess> found = access_of(a64::operands_of(a64::word_in(code, offset)));
    if (!found || found->base == unwind::stack_pointer) return std::nullopt;
    for (size_t i = 1; i <= most_after; ++i) {
        const a64::Word word = a64::word_in(code, offset + i * sizeof word);
        const a64::Operands later = a64::operands_of(word);
        const std::optional<MemoryAccess> other = access_of(later);
        if (other && other->is_written && other->base == found->base && other->index == found->index &&
            other->displacement == found->displacement)
            found->is_written = true;
        if (goes_elsewhere(word) || changes_address(later, *found)) break;
    }
    return found;
}

}  // namespace

SampledCode examine_sampled_code(std::span<const uint8_t> code, uint64_t start, uint64_t address) {
    SampledCode found;
    const uint64_t offset = address - start;
    if (offset >= code.size() || offset < sizeof(a64::Word) || address % sizeof(a64::Word) != 0) return found;
    const a64::Word last = a64::word_in(code, offset - sizeof last);
    found.follows_system_call = last == a64::svc;
    found.next = access_of(a64::operands_of(a64::word_in(code, offset)));
    const a64::Operands operands = a64::operands_of(last);
    // These processors often take an interrupt before a slow instruction as well.
    const std::optional<MemoryAccess> before = access_of(operands);
    const bool is_last = before && !changes_address(operands, *before);
    found.slow = shared_access(code, is_last ? offset - sizeof last : offset);
    return found;
}

// A signal comes once the result has replaced the first argument. A sample by the kernel comes before that.
std::optional<SystemCall> system_call_in(const SampledCode& code, const unwind::Registers& registers) {
    const bool has_returned = registers.has(unwind::after_system_call);
    if (has_returned ? registers[unwind::after_system_call] == 0 : !code.follows_system_call) return std::nullopt;
    SystemCall call = {static_cast<long>(registers[8]), std::nullopt, registers[2], std::nullopt};
    has_returned ? void(call.result = static_cast<int64_t>(registers[0])) : void(call.first_argument = registers[0]);
    return call;
}

}  // namespace fulcrum::binary
