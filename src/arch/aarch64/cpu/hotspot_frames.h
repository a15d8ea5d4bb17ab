// How HotSpot lays out its frames on this processor.
#pragma once

#include "cpu/encoding.h"

namespace fulcrum::unwind::hotspot_frames {

// From an interpreted frame's frame pointer, as in frame_aarch64.hpp.
constexpr int64_t callers_stack_slot = -8;
constexpr int64_t method_slot = -24;
constexpr int64_t bytecode_slot = -72;
constexpr unsigned bytecode_register = 22;

// 8 if nothing but the return address is left of a compiled frame when the two instructions of `next` are about to run.
// Otherwise 0. An epilogue ends with a load of the thread's polling word, `cmp sp, x8`, `b.hi` and `ret`.
constexpr uint64_t left_in_epilogue(uint64_t next) {
    constexpr a64::Word compares = 0xeb2863ff;
    const auto first = static_cast<a64::Word>(next);
    const auto then = static_cast<a64::Word>(next >> 32);
    const bool branches = (first & 0xff00001f) == 0x54000008 && then == a64::ret;
    return first == compares || then == compares || branches || first == a64::ret ? 8 : 0;
}

// Whether a prologue that is about to run `next` has all of its frame, with the return address not yet in it.
constexpr bool fills_made_frame(uint64_t next) {
    return (next & 0xffc07fff) == 0xa9007bfd;  // stp x29, x30, [sp, #offset]
}

}  // namespace fulcrum::unwind::hotspot_frames
