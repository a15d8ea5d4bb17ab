#include "binary/polling_loop.h"

#include "cpu/binary/operands.h"

namespace fulcrum::binary {
namespace {

// yield and wfe, and isb, which Rust and others use to the same end.
bool pauses(a64::Word word) { return word == 0xd503203f || word == 0xd503205f || word == 0xd5033fdf; }

// A swap, a compare-and-swap or a store-exclusive is how a spin lock tries again.
bool tries_lock(a64::Word word) { return (word & 0x3f20fc00) == 0x38208000 || (word & 0x3f000000) == 0x08000000; }

// Either it says that it waits, or no pass leaves anything for the next.
bool only_waits(std::span<const uint8_t> loop) {
    a64::RegisterBits inputs = 0;
    a64::RegisterBits written = 0;
    bool has_pause = false;
    bool loads = false;
    for (size_t offset = 0; offset < loop.size(); offset += sizeof(a64::Word)) {
        const a64::Word word = a64::word_in(loop, offset);
        const a64::Operands operands = a64::operands_of(word);
        const bool stores =
            operands.memory && operands.memory->stores && !(operands.memory->is_atomic && tries_lock(word));
        if (stores || a64::is_bl(word) || a64::is_blr(word) || word == a64::svc || a64::is_scalable(word)) return false;
        has_pause = has_pause || pauses(word);
        loads = loads || (operands.memory && operands.memory->loads);
        inputs |= operands.reads & ~written;
        written |= operands.writes;
    }
    return has_pause || (loads && (inputs & written) == 0);
}

}  // namespace

std::optional<AddressRange> polling_loop_around(std::span<const uint8_t> code, uint64_t start, uint64_t address) {
    if (address % sizeof(a64::Word) != 0) return std::nullopt;
    AddressRange loop = {UINT64_MAX, address};
    for (; loop.start > address; loop.end += sizeof(a64::Word)) {
        const a64::Word word = a64::word_in(code, loop.end - start);
        if (loop.end > address + longest_polling_loop || word == 0) return std::nullopt;
        if (const auto distance = a64::is_b(word) ? a64::distance_of(word) : a64::distance_of_branch(word))
            loop.start = loop.end + *distance;
    }
    if (loop.end - loop.start > longest_polling_loop || loop.start < start) return std::nullopt;
    return only_waits(code.subspan(loop.start - start, loop.end - loop.start)) ? std::optional(loop) : std::nullopt;
}

}  // namespace fulcrum::binary
