// Who is at the other end of a descriptor, and so who ends a wait on it.
#pragma once

#include "wire/basics.h"

namespace fulcrum::runtime {

enum class Waker : uint8_t {
    run,     // Another thread or process of the run.
    world,   // A clock, or a peer that is not profiled.
    disk,    // Or a device. It may not wait at all.
    either,  // The run or the world: only the way in which the wait ends can tell.
};

// Also makes the descriptor's port known as the run's.
Waker waker_of(int descriptor, Nanos time);

void forget_channel(int descriptor);

// Whether this process has received anything from the world, so that a poll may be waiting for it.
void note_world_met();
bool talks_to_world();

}  // namespace fulcrum::runtime
