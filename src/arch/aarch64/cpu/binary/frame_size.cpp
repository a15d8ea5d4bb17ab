#include "binary/frame_size.h"

#include "cpu/binary/operands.h"

namespace fulcrum::binary {

uint64_t least_frame_size(const unwind::Bytes& function) {
    constexpr uint64_t longest_prologue = 256;
    uint64_t size = 0;
    // A large frame's size is first put in a register.
    uint64_t moved = 0;
    for (uint64_t at = 0; at < function.size && at < longest_prologue; at += sizeof(a64::Word)) {
        const a64::Word word = a64::word_in({function.data, function.size}, at);
        // An early exit may come before the prologue. A branch after it ends it.
        if (a64::is_b(word) || a64::is_bl(word) || a64::is_blr(word) || word == a64::ret ||
            (size != 0 && a64::distance_of_branch(word)))
            break;
        if ((word & 0xffe00000) == 0xd2800000) moved = a64::bits(word, 5, 16);
        if ((word & 0xffe0ffff) == 0xcb2063ff) size += moved;  // sub sp, sp, register
        const a64::Operands operands = a64::operands_of(word);
        if ((operands.writes & a64::general(a64::sp)) == 0) continue;
        size -=
            std::min<int64_t>(0, operands.memory ? operands.memory->step : a64::constant_added_by(word).value_or(0));
    }
    return size;
}

}  // namespace fulcrum::binary
