// What a tick does for a causal experiment.
#pragma once

#include "runtime/thread.h"

namespace fulcrum::runtime {

struct CausalTick {
    uint64_t stack_pointer;
    Shares shares;
};

// Such a tick stands for a pause, and for none of the program's time.
bool falls_in_pause(ThreadBlock& block, uint64_t stack_pointer);

// Last in the handler, since it may pause. The block holds the tick's stack.
void take_causal_tick(ThreadBlock& block, const CausalTick& tick);

// The innermost frame in scope decides, so time in a library counts for the line that called it.
wire::Targets targets_of(const ThreadBlock& block, std::span<const wire::Frame> stack);

// Wants signals blocked.
void report_counted(ThreadBlock& block, const wire::Targets& targets, Nanos running, Nanos waiting);

}  // namespace fulcrum::runtime
