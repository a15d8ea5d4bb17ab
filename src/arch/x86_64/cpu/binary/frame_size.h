// Reading machine code to find the caller of a blocked thread's frame, whose frame pointer the kernel does not reveal.
#pragma once

#include <optional>

#include "unwind/cursor.h"

namespace fulcrum::binary {

// What a function's prologue puts on the stack, return address included. alloca and pushed arguments add to it.
uint64_t least_frame_size(const unwind::Bytes& function);

// The target of the call that ends just before `return_address`, given the eight bytes there, if the call is direct.
std::optional<uint64_t> direct_call_target(uint64_t return_address, uint64_t bytes_before);

}  // namespace fulcrum::binary
