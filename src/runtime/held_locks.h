// Which locks a thread holds, so that a sample can say who kept others waiting. One store for each use.
#pragma once

#include "wire/events.h"

namespace fulcrum::runtime {

inline constinit thread_local wire::HeldLocks held_locks = {};

// Two locks may share a slot, and then the outer one is forgotten.
inline uint64_t& slot_of_lock(uint64_t lock) { return held_locks[(lock >> 3 ^ lock >> 6) % held_locks.size()]; }

}  // namespace fulcrum::runtime
