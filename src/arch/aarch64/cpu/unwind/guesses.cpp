// Nearly all code here keeps a chain of *frame records*: x29 points at the caller's x29, with the return address after
// it. A record may lie anywhere in its frame, so it does not tell the caller's stack pointer.
#include "unwind/guesses.h"

namespace fulcrum::unwind {
namespace {

constexpr uint64_t largest_frame = 1 << 20;
// The PLT pushes a GOT entry and the link on its way to the resolver of lazy calls, which pops them.
constexpr int64_t pushed_for_resolver = 16;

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

// The PLT has no unwind table either. An entry has up to five instructions, and then this.
constexpr a64::Word end_of_stub = a64::br | 17 << 5;
constexpr uint64_t longest_stub = 24;

bool is_in_stub(Memory& memory, uint64_t address) {
    for (uint64_t at = address / 4 * 4; at < address + longest_stub; at += 4) {
        const a64::Word word = memory.number_at(at, 4);
        if (word == end_of_stub) return true;
        if (word == a64::ret) break;
    }
    return false;
}

uint64_t pushed_by_stub(Memory& memory, uint64_t address) {
    constexpr a64::Word push = 0xa9bf7bf0;  // stp x16, x30, [sp, #-16]!
    for (uint64_t back = 4; back < longest_stub; back += 4) {
        const a64::Word word = memory.number_at(address - back, 4);
        if (word == push) return pushed_for_resolver;
        if (word == end_of_stub) break;
    }
    return 0;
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

// The function that the call before `return_address` went to, or 0 if it went through a register.
uint64_t function_called(Memory& memory, uint64_t return_address) {
    const auto called = direct_call_target(return_address, memory.word_at(return_address - 8));
    return called ? past_stub(memory, *called) : 0;
}

// 0 if the word at `place` is none.
uint64_t return_address_in(Space& space, uint64_t place) {
    const uint64_t address = without_signature(space.word_at(place));
    return address != 0 && address % 4 == 0 && space.is_return_address(address) ? address : 0;
}

// The return address in the record at `place`, or 0 if that is no record.
uint64_t return_address_at(Space& space, uint64_t place, uint64_t stack) {
    return place - stack > largest_frame || place % 8 != 0 ? 0 : return_address_in(space, place + 8);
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
bool has_made_no_call(Space& space, uint64_t address, uint64_t link, bool in_stub) {
    constexpr uint64_t near = 16 << 10;
    constexpr uint64_t longest_start = 256;
    if (link % 4 != 0 || !space.is_return_address(link)) return false;
    const auto called = direct_call_target(link, space.memory().word_at(link - 8));
    return link - address + near > 2 * near || (called && address - *called < longest_start) || in_stub;
}

bool has_table(Space& space, uint64_t address) {
    const Code code = space.locate(address);
    return code.module != 0 && space.find_entry(code, address - code.bias);
}

std::optional<uint64_t> cfa_by_record(const Registers& registers, Space& space, const Row& row) {
    const Rule& saved = row.registers[frame_pointer];
    const auto record = saved.kind == Rule::at_cfa ? own_record(registers, space) : std::nullopt;
    if (!record || *record - registers[stack_pointer] > largest_frame) return std::nullopt;
    // A signal handler and a coroutine return to code that has made no call.
    const uint64_t link = without_signature(space.word_at(*record + 8));
    if (return_address_in(space, *record + 8) == 0 && !is_in_signal_return(space.memory(), link, false) &&
        !has_table(space, link))
        return std::nullopt;
    return *record - saved.offset;
}

// No other function has its return address just above its CFA.
bool is_of_resolver(const Row& row) {
    const Rule& link = row.registers[program_counter];
    return link.kind == Rule::at_cfa && link.offset == 8 && row.cfa.number == stack_pointer;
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
    const bool in_stub = link != 0 && is_in_stub(space.memory(), address);
    if (link != 0 && (link != saved || in_stub) && has_made_no_call(space, address, link, in_stub)) {
        registers.set(program_counter, link);
        if (in_stub) {
            registers.set(stack_pointer, registers[stack_pointer] + pushed_by_stub(space.memory(), address));
        } else {
            // It may have a frame all the same, as BLAS kernels in assembly do.
            registers.forget(stack_pointer);
        }
        return Step::called;
    }
    if (!record || saved == 0) return Step::lost;
    registers.set(frame_pointer, space.word_at(*record));
    registers.set(program_counter, saved);
    registers.set(stack_pointer, *record + 16);
    registers.forget(stack_pointer);
    // A blocked function that has no frame was called by the record's owner, which only its own caller can name.
    if (const uint64_t owner = is_blocked ? function_called(space.memory(), saved) : 0) {
        registers.set(link_register, saved);
        registers.set(program_counter, owner + 1);
    }
    return Step::called;
}

// In code that keeps no frame pointer, x29 may lead to an older frame's record. So the surest sign of a function's CFA
// is a return address that a call to that very function has left.
std::optional<uint64_t> guess_cfa(const Registers& registers, Space& space, const Code& code, const FrameEntry& entry,
                                  const Row& row) {
    constexpr uint64_t furthest = 2 << 10;
    const std::optional<uint64_t> by_record = cfa_by_record(registers, space, row);
    if (row.cfa.kind != Rule::is_register || row.cfa.number != stack_pointer) return by_record;
    const uint64_t least = registers[stack_pointer] + row.cfa.offset;
    const Rule& link = row.registers[program_counter];
    if (link.kind != Rule::at_cfa) return least;

    const uint64_t function = entry.start + code.bias;
    // A call through a register may have gone anywhere.
    const auto may_be_right = [&](uint64_t called) { return called == function || called == 0; };
    if (by_record) {
        const uint64_t address = without_signature(space.word_at(*by_record + link.offset));
        if (may_be_right(function_called(space.memory(), address))) return by_record;
    }
    std::optional<uint64_t> likeliest = by_record;
    const uint64_t end = std::min(least + furthest, by_record.value_or(UINT64_MAX));
    for (uint64_t cfa = (least + 15) / 16 * 16; cfa < end; cfa += 16) {
        const uint64_t address = return_address_in(space, cfa + link.offset);
        const uint64_t called = address != 0 ? function_called(space.memory(), address) : 0;
        if (address != 0 && called == function) return cfa;
        if (likeliest) continue;
        if (is_in_signal_return(space.memory(), space.word_at(cfa + link.offset), false)) return cfa;
        // One word of data in 64 looks like a call, so a pointer to data can pass for a return address.
        if (address == 0 || !has_table(space, address - 1)) continue;
        if (may_be_right(called)) return cfa;
        likeliest = cfa;
    }
    return likeliest;
}

// The table of glibc's resolver leaves out what the PLT pushed. For its first instruction it also lacks the link.
bool corrected_row_at(const FrameEntry& entry, uint64_t address, Row& row) {
    const bool enters_resolver = address == entry.start && row_at(entry, address + 4, row) && is_of_resolver(row);
    if (!enters_resolver && !row_at(entry, address, row)) return false;
    if (!is_of_resolver(row)) return true;
    row.cfa.offset += pushed_for_resolver;
    row.registers[program_counter] =
        row.cfa.offset == 0 ? Rule{Rule::is_register, link_register} : Rule{.kind = Rule::at_cfa, .offset = -8};
    return true;
}

}  // namespace fulcrum::unwind
