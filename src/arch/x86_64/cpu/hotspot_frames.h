// How HotSpot lays out its frames on this processor.
#pragma once

#include <cstdint>

namespace fulcrum::unwind::hotspot_frames {

// From an interpreted frame's frame pointer, as in frame_x86.hpp.
constexpr int64_t callers_stack_slot = -8;
constexpr int64_t method_slot = -24;
constexpr int64_t bytecode_slot = -64;
constexpr unsigned bytecode_register = 13;

// How many bytes are left of a compiled frame, counting its return address, when `next` is about to run. 0 for all.
// An epilogue is `add rsp`, `pop rbp`, a comparison of rsp with the thread's polling word, `ja` and `ret`.
constexpr uint64_t left_in_epilogue(uint64_t next) {
    if ((next & 0xff) == 0x5d) return 16;
    const bool polls = (next & 0x3fffff) == 0x273b49 || ((next & 0xffff) == 0x870f && (next >> 48 & 0xff) == 0xc3);
    return polls || (next & 0xff) == 0xc3 ? 8 : 0;
}

// Whether a prologue that is about to run `next` has all of its frame, with the return address not yet in it.
constexpr bool fills_made_frame(uint64_t /*next*/) { return false; }

}  // namespace fulcrum::unwind::hotspot_frames
