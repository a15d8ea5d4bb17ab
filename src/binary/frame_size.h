// Reading machine code to find the caller of a blocked thread's frame, whose frame pointer the kernel does not reveal.
#pragma once

#include "unwind/cursor.h"

namespace fulcrum::binary {

// What a function's prologue puts on the stack, return address included. alloca and pushed arguments add to it.
uint64_t least_frame_size(const unwind::Bytes& function);

}  // namespace fulcrum::binary
