#include "binary/patch/register_calls.h"
#include "binary/patch/trampolines.h"
#include "cpu/binary/operands.h"

namespace fulcrum::binary {

RegisterCalls::Effect RegisterCalls::decode_effect(const Instruction& instruction) const {
    const a64::Word word = a64::word_in(code_in(map_.file(), {instruction.address, instruction.end()}));
    Effect effect = {static_cast<uint32_t>(a64::operands_of(word).writes)};
    if (instruction.flow == Flow::indirect_call && can_divert(instruction))
        effect.called = static_cast<int>(a64::rn(word));
    if (a64::is_move(word)) effect.copied = static_cast<int>(a64::rm(word));
    if (a64::is_word_load(word) && instruction.field != 0)
        effect.loaded = map_.linkage().imported_into(instruction.target);
    return effect;
}

}  // namespace fulcrum::binary
