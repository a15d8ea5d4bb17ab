#include "binary/code_quality.h"

#include <capstone/capstone.h>
#include <fmt/format.h>

#include <map>
#include <mutex>
#include <set>

#include "binary/loops.h"
#include "cpu/binary/operands.h"

namespace fulcrum::binary {
namespace {

std::vector<a64::Word> words_of(const ElfFile& file, std::span<const Instruction> code) {
    std::vector<a64::Word> words;
    words.reserve(code.size());
    for (const Instruction& one : code) words.push_back(a64::word_in(code_in(file, {one.address, one.end()})));
    return words;
}

// Of floating-point arithmetic.
struct Arithmetic {
    uint8_t element_bytes;
    uint8_t vector_bytes;
};

std::optional<Arithmetic> arithmetic_of(a64::Word word) {
    const uint8_t element = a64::bit(word, 22) ? 8 : 4;
    // With two sources, with three, and the square root.
    if ((word & 0xffa00c00) == 0x1e200800 || (word & 0xff800000) == 0x1f000000 || (word & 0xffbffc00) == 0x1e21c000)
        return Arithmetic{element, element};
    // With two vectors, and with a vector and an element.
    if ((word & 0x9f20c400) == 0x0e20c400 || (word & 0xbf803400) == 0x0f801000)
        return Arithmetic{element, static_cast<uint8_t>(a64::bit(word, 30) ? 16 : 8)};
    return std::nullopt;
}

// By how much each pass moves each general register. None unless all that change only count.
std::optional<std::array<int64_t, 32>> steps_of(std::span<const a64::Word> loop) {
    std::array<int64_t, 32> steps = {};
    for (const a64::Word word : loop) {
        const a64::Operands operands = a64::operands_of(word);
        const a64::RegisterBits changed = operands.writes & a64::all_general;
        const std::optional<int64_t> added = a64::constant_added_by(word);
        if (operands.memory && operands.memory->step != 0 && changed == a64::general(operands.memory->base)) {
            steps[operands.memory->base] += operands.memory->step;
        } else if (added && changed == a64::general(a64::rn(word))) {
            steps[a64::rn(word)] += *added;
        } else if (changed != 0) {
            return std::nullopt;
        }
    }
    return steps;
}

// A register's value, as a distance from what another had.
struct Origin {
    int source;
    int64_t distance;
};

// For a[i - 1], a compiler makes a second base just before the loop.
std::array<Origin, 32> origins_before(const ElfFile& file, uint32_t loop) {
    constexpr uint32_t furthest = 48;
    std::array<Origin, 32> origins = {};
    int sources = 0;
    for (Origin& origin : origins) origin.source = sources++;
    for (uint32_t address = loop - std::min(loop, furthest); address < loop; address += sizeof(a64::Word)) {
        const a64::Word word = a64::word_in(code_in(file, {address, address + sizeof(a64::Word)}));
        const Origin source = origins[a64::rn(word)];
        const std::optional<int64_t> added = a64::constant_added_by(word);
        for (auto left = static_cast<uint32_t>(a64::operands_of(word).writes); left != 0; left &= left - 1)
            origins[std::countr_zero(left)] =
                added ? Origin{source.source, source.distance + *added} : Origin{sources++, 0};
    }
    return origins;
}

bool goes_in_order(std::span<const a64::Word> loop, std::array<Origin, 32> origins) {
    const auto steps = steps_of(loop);
    if (!steps) return false;
    std::vector<ArrayAccess> accesses;
    for (const a64::Word word : loop) {
        const std::optional<a64::Access> memory = a64::operands_of(word).memory;
        if (!memory) continue;
        const int64_t by_index = memory->index != a64::Access::no_index ? (*steps)[memory->index] * memory->scale : 0;
        const Origin base = origins[memory->base];
        accesses.push_back({{base.source, memory->index},
                            (*steps)[memory->base] + by_index,
                            memory->bytes,
                            base.distance + memory->displacement,
                            memory->stores});
    }
    return are_in_order(accesses);
}

// The instruction adds to its own result, and uses that in no other way.
bool only_adds(a64::Word word) {
    const unsigned total = a64::rd(word);
    const int as_factor = (a64::rn(word) == total ? 1 : 0) + (a64::rm(word) == total ? 1 : 0);
    if ((word & 0xffa0fc00) == 0x1e202800 || (word & 0xbfa0fc00) == 0x0e20d400) return as_factor == 1;  // fadd
    if ((word & 0xffa00000) == 0x1f000000) return as_factor == 0 && a64::bits(word, 10, 5) == total;    // fmadd, fmsub
    return as_factor == 0 && (word & 0xbf20fc00) == 0x0e20cc00;                                         // fmla, fmls
}

// The register of its divisor, if it divides.
a64::RegisterBits divisor_of(a64::Word word) {
    if ((word & 0x7fe0f800) == 0x1ac00800) return a64::general(a64::rm(word));
    return (word & 0xff20fc00) == 0x1e201800 || (word & 0xbfa0fc00) == 0x2e20fc00 ? a64::vector(a64::rm(word)) : 0;
}

}  // namespace

std::string disassemble(const ElfFile& file, const Instruction& instruction) {
    static std::mutex turn;
    static const csh handle = [] {
        csh opened = 0;
        cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &opened);
        return opened;
    }();
    const std::lock_guard lock(turn);
    const std::span<const uint8_t> code = code_in(file, {instruction.address, instruction.end()});
    cs_insn* decoded = nullptr;
    // It may be newer than the library.
    if (cs_disasm(handle, code.data(), code.size(), instruction.address, 1, &decoded) == 0)
        return fmt::format(".inst {:#010x}", a64::word_in(code));
    std::string text = fmt::format("{}{}{}", decoded->mnemonic, decoded->op_str[0] != '\0' ? " " : "", decoded->op_str);
    cs_free(decoded, 1);
    return text;
}

// Optimised code goes to its frame that often only when it has used up the registers, and never for what it has at
// hand.
bool looks_unoptimised(const ElfFile& file, std::span<const Instruction> function) {
    constexpr a64::RegisterBits rare_registers = a64::general(29) - a64::general(13);
    size_t in_frame = 0;
    size_t in_rare_registers = 0;
    bool loads_again = false;
    std::set<std::pair<uint8_t, int64_t>> at_hand;
    const std::vector<a64::Word> words = words_of(file, function);
    for (size_t i = 0; i < words.size(); ++i) {
        const a64::Operands operands = a64::operands_of(words[i]);
        if (function[i].calls() || function[i].ends_flow()) at_hand.clear();
        in_rare_registers += !function[i].calls() && (operands.writes & rare_registers) != 0 ? 1 : 0;
        if (!operands.memory || !operands.memory->is_in_frame() || operands.memory->bytes > 8) continue;
        ++in_frame;
        const bool is_new = at_hand.emplace(operands.memory->base, operands.memory->displacement).second;
        loads_again = loads_again || (!is_new && operands.memory->loads);
    }
    return loads_again && 6 * in_frame >= words.size() && 16 * in_rare_registers <= in_frame;
}

std::optional<ArrayLoop> as_array_loop(const ElfFile& file, std::span<const Instruction> loop) {
    const auto goes_on = [](const Instruction& one) { return one.flow == Flow::next || one.flow == Flow::nop; };
    const std::vector<a64::Word> words = words_of(file, loop);
    if (!std::ranges::all_of(loop.first(loop.size() - 1), goes_on) ||
        !goes_in_order(words, origins_before(file, loop[0].address)))
        return std::nullopt;
    ArrayLoop found;
    a64::RegisterBits inputs = 0;
    a64::RegisterBits outputs = 0;
    for (const a64::Word word : words) {
        // Its test for the end may depend on the data.
        if ((word & 0xff203c00) == 0x1e202000 || a64::is_scalable(word)) return std::nullopt;
        const Arithmetic arithmetic = arithmetic_of(word).value_or(Arithmetic());
        found.element_bytes = std::max(found.element_bytes, arithmetic.element_bytes);
        found.vector_bytes = std::max(found.vector_bytes, arithmetic.vector_bytes);
        inputs |= a64::operands_of(word).reads & ~outputs;
        outputs |= a64::operands_of(word).writes;
    }
    // What passes from one pass to the next must only be added to.
    const a64::RegisterBits carried = inputs & outputs & ~a64::all_general;
    for (const a64::Word word : words) {
        const a64::Operands operands = a64::operands_of(word);
        const a64::RegisterBits used = (operands.reads | operands.writes) & carried;
        if (used != 0 && (used != a64::vector(a64::rd(word)) || !only_adds(word))) return std::nullopt;
    }
    found.has_reduction = carried != 0;
    return found.element_bytes != 0 ? std::optional(found) : std::nullopt;
}

std::vector<size_t> divisions_by_invariant(const ElfFile& file, std::span<const Instruction> loop) {
    if (std::ranges::any_of(loop, &Instruction::calls)) return {};
    const std::vector<a64::Word> words = words_of(file, loop);
    a64::RegisterBits changed = 0;
    for (const a64::Word word : words) changed |= a64::operands_of(word).writes;
    std::vector<size_t> found;
    for (size_t i = 0; i < words.size(); ++i) {
        if ((divisor_of(words[i]) & ~changed) != 0) found.push_back(i);
    }
    return found;
}

// SVE's may be longer, but few processors that have it do more in a cycle with them.
uint32_t widest_useful_vectors() { return 16; }

}  // namespace fulcrum::binary
