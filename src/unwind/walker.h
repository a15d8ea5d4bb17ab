// Walks a stack without frame pointers. Safe in a signal handler: no lock, no allocation, bounded work.
#pragma once

#include <span>

#include "unwind/rule_cache.h"
#include "unwind/space.h"
#include "wire/frame.h"

namespace fulcrum::unwind {

using wire::Frame;

enum class WalkEnd : uint8_t { outermost, too_deep, lost };

struct Walk {
    size_t depth;
    WalkEnd end;
};

// Fills `frames`, innermost first, and if they are wanted the stack pointer in each.
Walk walk(Registers registers, Space& space, RuleCache& cache, std::span<Frame> frames,
          uint64_t* stack_pointers = nullptr);

}  // namespace fulcrum::unwind
