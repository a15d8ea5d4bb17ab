#include "unwind/guesses.h"

namespace fulcrum::unwind {
namespace {

// Compilers put a few other instructions between `push %rbp` and `mov %rsp,%rbp`.
bool is_about_to_set_frame_pointer(Memory& memory, uint64_t address) {
    constexpr uint64_t move = 0xe58948;
    for (uint64_t at = address; at < address + 32; ++at) {
        if ((memory.word_at(at) & 0xffffff) == move) return true;
    }
    return false;
}

}  // namespace

// Code with no unwind table, as JITs make it, either has no frame yet or keeps a frame pointer.
Step guess_caller(Registers& registers, Space& space, bool was_running) {
    constexpr uint64_t largest_frame = 1 << 20;
    const auto returns_by = [&](uint64_t place) {
        uint64_t address = 0;
        if (!space.read(place, address) || !space.is_return_address(address)) return false;
        registers.set(stack_pointer, place + 8);
        registers.set(program_counter, address);
        return true;
    };
    const uint64_t stack = registers[stack_pointer];
    if (was_running && returns_by(stack)) return Step::called;
    if (!registers.has(frame_pointer)) return Step::lost;
    const uint64_t frame = registers[frame_pointer];
    if (was_running && space.word_at(stack) == frame &&
        is_about_to_set_frame_pointer(space.memory(), registers[program_counter]) && returns_by(stack + 8))
        return Step::called;
    if (frame - stack > largest_frame || frame % 8 != 0 || !returns_by(frame + 8)) return Step::lost;
    uint64_t saved = 0;
    space.read(frame, saved) ? registers.set(frame_pointer, saved) : registers.forget(frame_pointer);
    return Step::called;
}

std::optional<uint64_t> guess_cfa(const Registers& registers, Space& space, const Code& code, const FrameEntry& entry,
                                  const Row& /*row*/) {
    return space.guess_cfa(code, entry, registers[stack_pointer]);
}

bool corrected_row_at(const FrameEntry& entry, uint64_t address, Row& row) { return row_at(entry, address, row); }

}  // namespace fulcrum::unwind
