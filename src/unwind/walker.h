// Walks a stack without frame pointers. Safe in a signal handler: no lock, no allocation, bounded work.
#pragma once

#include <span>

#include "unwind/rule_cache.h"
#include "unwind/space.h"

namespace fulcrum::unwind {

// An address inside the running instruction or inside the call, in its module's own numbering.
struct Frame {
    uint64_t address : 48;
    uint64_t module : 16;

    bool operator==(const Frame&) const = default;
};

enum class WalkEnd : uint8_t { outermost, too_deep, lost };

struct Walk {
    size_t depth;
    WalkEnd end;
};

// Fills `frames`, innermost first, and if they are wanted the stack pointer in each.
Walk walk(Registers registers, Space& space, RuleCache& cache, std::span<Frame> frames,
          uint64_t* stack_pointers = nullptr);

}  // namespace fulcrum::unwind
