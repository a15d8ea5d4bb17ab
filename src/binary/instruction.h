// Machine instructions, reduced to what planning a patch needs. The processor's cpu/binary/decoder.cpp makes them.
#pragma once

#include <vector>

#include "binary/elf_file.h"
#include "binary/place.h"

namespace fulcrum::binary {

enum class Flow : uint8_t {
    next,
    nop,
    pinned,  // Goes on to the next, but only from where it stands.
    branch,
    pinned_branch,  // Cannot be moved.
    jump,
    indirect_jump,
    call,
    indirect_call,
    leave,  // ret
    trap,   // One that is also used as padding.
    stop,
};

// What the planner looks for in the instructions around a jump.
enum class Hint : uint8_t {
    none,
    takes_address,
    landing,  // Where an indirect call may arrive.
    adds_registers,
    pops,
    shrinks_stack,
    through_link,  // A call of the address in the link register.
    // Of an indirect jump.
    dispatches,  // It has the form that switches use.
    untracked,   // It needs no landing mark.
    leaves,      // It comes just after an epilogue.
};

struct Instruction {
    uint32_t address = 0;
    uint32_t target = 0;    // Of its relative operand, if it has one.
    uint32_t constant = 0;  // An operand whose value is known, and may be an address.
    uint8_t length = 0;
    uint8_t field = 0;       // 0 unless it has a target. Where instructions differ in length, that operand's offset.
    uint8_t field_size = 0;  // 4 if it reaches as far as a trampoline.
    Flow flow = Flow::next;
    Hint hint = Hint::none;
    bool may_fault = false;  // It divides, or follows a pointer.

    uint32_t end() const { return address + length; }
    bool branches() const { return flow == Flow::branch || flow == Flow::jump || flow == Flow::pinned_branch; }
    bool calls() const { return flow == Flow::call || flow == Flow::indirect_call; }
    bool is_filler() const { return flow == Flow::nop || flow == Flow::trap; }
    bool ends_flow() const {
        return flow == Flow::jump || flow == Flow::indirect_jump || flow == Flow::leave || flow == Flow::stop;
    }
    bool can_move() const {
        return flow == Flow::next || flow == Flow::nop || flow == Flow::branch || flow == Flow::jump ||
               flow == Flow::indirect_jump || flow == Flow::leave;
    }
};

// The file's bytes in `range`, or none unless it has them all.
std::span<const uint8_t> code_in(const ElfFile& file, AddressRange range);

// Appends the instructions in `range`. False if they do not fill it exactly.
bool decode(const ElfFile& file, AddressRange range, std::vector<Instruction>& out);

// A jump goes to `base`, plus an entry times `scale`.
struct ScaledTable {
    uint32_t address;
    uint32_t base;
    uint8_t entry_size;
    uint8_t scale;
    bool is_signed;
};
std::vector<ScaledTable> scaled_tables_of(const ElfFile& file, std::span<const Instruction> code);

// Appends the filler that aligns the code after `start`, going no further than `limit`.
void decode_padding(const ElfFile& file, uint64_t start, uint64_t limit, std::vector<Instruction>& out);

}  // namespace fulcrum::binary
