#include "cpu/collect/replaced_argument.h"

#include <fmt/format.h>

#include "collect/proc.h"
#include "cpu/binary/operands.h"

namespace fulcrum::collect {
namespace {

bool is_same_call(const std::string& seen, const user_regs_struct& now) {
    const auto& x = now.regs;
    return seen.starts_with(fmt::format("{} ", static_cast<int>(x[8]))) &&
           seen.ends_with(fmt::format(" {:#x} {:#x} {:#x} {:#x} {:#x} {:#x} {:#x}\n", x[1], x[2], x[3], x[4], x[5],
                                      now.sp, now.pc));
}

// The handler's frame is still there.
bool is_back_from_handler(const user_regs_struct& now, unwind::Memory& memory) {
    constexpr uint64_t largest_frame = 16 << 10;
    constexpr uint64_t from_x0_to_sp = sizeof now.regs;
    for (uint64_t place = now.sp - 16; now.sp - place < largest_frame; place -= 16) {
        if (memory.word_at(place) == now.sp && memory.word_at(place + 8) == now.pc &&
            memory.word_at(place - from_x0_to_sp) == now.regs[0])
            return true;
    }
    return false;
}

// Whether a branch nearby leads to an instruction after `first`, up to `last`.
bool has_way_in(unwind::Memory& memory, uint64_t first, uint64_t last) {
    constexpr uint64_t near = 1024;
    for (uint64_t place = first - near; place < last + near; place += sizeof(a64::Word)) {
        const a64::Word word = memory.number_at(place, 4);
        const auto distance = a64::is_b(word) ? a64::distance_of(word) : a64::distance_of_branch(word);
        if (distance && place + *distance > first && place + *distance <= last) return true;
    }
    return false;
}

// Up to glibc 2.40, the code of a call that can wait copies it from a register that it keeps.
std::optional<uint64_t> from_its_source(const user_regs_struct& now, unwind::Memory& memory) {
    constexpr uint64_t furthest = 48;
    const uint64_t call = now.pc - sizeof(a64::Word);
    a64::RegisterBits changed = a64::general(0) | a64::general(a64::sp);
    for (uint64_t place = call - sizeof(a64::Word); call - place <= furthest; place -= sizeof(a64::Word)) {
        const a64::Word word = memory.number_at(place, 4);
        const a64::RegisterBits writes = a64::operands_of(word).writes;
        if ((writes & a64::general(0)) == 0) {
            changed |= writes;
            continue;
        }
        const bool moves = a64::is_move(word);
        const bool extends = (word & 0xfffffc1f) == 0x93407c00;
        const unsigned source = moves ? a64::rm(word) : a64::rn(word);
        if ((!moves && !extends) || (changed & a64::general(source)) != 0 || has_way_in(memory, place, call)) break;
        return moves ? now.regs[source] : static_cast<int32_t>(now.regs[source]);
    }
    return std::nullopt;
}

}  // namespace

std::optional<uint64_t> replaced_argument(const std::string& seen, const user_regs_struct& now,
                                          unwind::Memory& memory) {
    if (is_same_call(seen, now)) return parse_blocked_at(seen).value().first_argument;
    return !is_back_from_handler(now, memory) ? from_its_source(now, memory) : std::nullopt;
}

}  // namespace fulcrum::collect
