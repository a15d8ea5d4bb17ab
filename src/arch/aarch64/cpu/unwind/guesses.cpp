// Nearly all code here keeps a chain of *frame records*: x29 points at the caller's x29, with the return address after
// it. A record may lie anywhere in its frame, so it does not tell the caller's stack pointer.
#include "unwind/guesses.h"

namespace fulcrum::unwind {
namespace {

constexpr uint64_t largest_frame = 1 << 20;

// The kernel's code for returning from a handler has no unwind table.
bool is_in_signal_return(Memory& memory, uint64_t address, bool was_running) {
    return returns_from_signal(memory.word_at(address)) ||
           (was_running && returns_from_signal(memory.word_at(address - 4)));
}

Step return_from_signal(Registers& registers, Memory& stack) {
    constexpr uint64_t registers_in_context = 184;
    const uint64_t first = registers[stack_pointer] + context_in_signal_frame + registers_in_context;
    for (unsigned number = 0; number <= program_counter; ++number) {
        uint64_t value = 0;
        if (!stack.read(first + sizeof value * number, value)) return Step::lost;
        registers.set(number, value);
    }
    return Step::interrupted;
}

// The PLT has no unwind table either. Each entry is an adrp, a load, an addition and `br x17`.
bool is_in_stub(Memory& memory, uint64_t address) {
    for (uint64_t at = address / 4 * 4; at < address + 20; at += 4) {
        const a64::Word word = memory.number_at(at, 4);
        if (word == (a64::br | 17 << 5)) return true;
        if (word == a64::ret) break;
    }
    return false;
}

// Nor has `_start`, in a program that was linked with glibc 2.28, say. It clears the frame pointer to end the chain.
bool is_in_entry_point(const Registers& registers, Memory& memory) {
    constexpr a64::Word clear_frame_pointer = 0xd280001d;
    constexpr uint64_t longest = 96;
    if (!registers.has(frame_pointer) || registers[frame_pointer] != 0) return false;
    for (uint64_t back = 4; back <= longest; back += 4) {
        if (memory.number_at(registers[program_counter] - back, 4) == clear_frame_pointer) return true;
    }
    return false;
}

// The function that a call of `address` has arrived at, or 0.
uint64_t past_stub(Memory& memory, uint64_t address) {
    if (!is_in_stub(memory, address)) return address;
    const uint64_t first = address + (a64::is_adrp(memory.number_at(address, 4)) ? 0 : 4);
    const uint64_t page = a64::address_made_by(memory.number_at(first, 4), first);
    return memory.word_at(page + uint64_t{8} * a64::bits(memory.number_at(first + 4, 4), 10, 12));
}

// The return address in the record at `place`, or 0 if that is no record.
uint64_t return_address_at(Space& space, uint64_t place, uint64_t stack) {
    if (place - stack > largest_frame || place % 8 != 0) return 0;
    const uint64_t address = without_signature(space.word_at(place + 8));
    return address != 0 && address % 4 == 0 && space.is_return_address(address) ? address : 0;
}

// Of a blocked thread, the kernel tells only the stack pointer. A record is one that leads to another, or to none.
std::optional<uint64_t> own_record(const Registers& registers, Space& space) {
    constexpr uint64_t furthest = 64 << 10;
    if (registers.has(frame_pointer)) return registers[frame_pointer];
    uint64_t next = 0;
    for (uint64_t place = registers[stack_pointer];
         place - registers[stack_pointer] < furthest && space.read(place, next); place += 8) {
        if ((next == 0 || return_address_at(space, next, place + 16) != 0) &&
            return_address_at(space, place, place) != 0)
            return place;
    }
    return std::nullopt;
}

// Once a function has made a call, its link register leads back into itself.
bool has_made_no_call(Space& space, uint64_t address, uint64_t link) {
    constexpr uint64_t near = 16 << 10;
    constexpr uint64_t longest_start = 256;
    if (link % 4 != 0 || !space.is_return_address(link)) return false;
    const auto called = direct_call_target(link, space.memory().word_at(link - 8));
    return link - address + near > 2 * near || (called && address - *called < longest_start) ||
           is_in_stub(space.memory(), address);
}

}  // namespace

Step guess_caller(Registers& registers, Space& space, bool was_running) {
    const uint64_t address = registers[program_counter];
    if (is_in_signal_return(space.memory(), address, was_running)) return return_from_signal(registers, space);
    if (is_in_entry_point(registers, space.memory())) return Step::outermost;
    const std::optional<uint64_t> record = own_record(registers, space);
    const uint64_t saved = record ? return_address_at(space, *record, registers[stack_pointer]) : 0;
    const uint64_t link = was_running && registers.has(link_register) ? without_signature(registers[link_register]) : 0;
    const bool is_blocked = !registers.has(frame_pointer);
    registers.keep_only(kept_by_calls);
    if (link != 0 && (link != saved || is_in_stub(space.memory(), address)) && has_made_no_call(space, address, link)) {
        registers.set(program_counter, link);
        return Step::called;
    }
    if (!record || saved == 0) return Step::lost;
    registers.set(frame_pointer, space.word_at(*record));
    registers.set(program_counter, saved);
    registers.set(stack_pointer, *record + 16);
    registers.forget(stack_pointer);
    // A blocked function that has no frame was called by the record's owner, which only its own caller can name.
    const auto called = is_blocked ? direct_call_target(saved, space.memory().word_at(saved - 8)) : std::nullopt;
    if (const uint64_t owner = called ? past_stub(space.memory(), *called) : 0) {
        registers.set(link_register, saved);
        registers.set(program_counter, owner + 1);
    }
    return Step::called;
}

std::optional<uint64_t> guess_cfa(const Registers& registers, Space& space, const Code& /*code*/,
                                  const FrameEntry& /*entry*/, const Row& row) {
    if (const Rule& saved = row.registers[frame_pointer]; saved.kind == Rule::at_cfa) {
        const std::optional<uint64_t> record = own_record(registers, space);
        return record && *record >= registers[stack_pointer] ? std::optional(*record - saved.offset) : std::nullopt;
    }
    if (row.cfa.kind != Rule::is_register || row.cfa.number != stack_pointer) return std::nullopt;
    return registers[stack_pointer] + row.cfa.offset;
}

// The table of glibc's resolver of lazy calls leaves out the pair that the PLT pushed: a GOT entry and the link.
uint64_t stack_left_out_of(const Row& row) {
    const Rule& link = row.registers[program_counter];
    return link.kind == Rule::at_cfa && link.offset == 8 && row.cfa.number == stack_pointer ? 16 : 0;
}

}  // namespace fulcrum::unwind
