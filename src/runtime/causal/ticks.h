// What a tick does for a causal experiment.
#pragma once

#include "runtime/thread.h"

namespace fulcrum::runtime {

struct CausalTick {
    uint64_t stack_pointer;
    Nanos ran;  // Since the last one.
    Shares shares;
};

// The block holds the tick's stack.
void take_causal_tick(ThreadBlock& block, const CausalTick& tick);

// Last in the handler, so that neither it nor its pause counts as the program's time.
void end_causal_tick(ThreadBlock& block);

// The innermost frame in scope decides, so time in a library counts for the line that called it.
wire::Targets targets_of(const ThreadBlock& block, std::span<const unwind::Frame> stack);

// Wants signals blocked.
void report_counted(ThreadBlock& block, const wire::Targets& targets, Nanos running, Nanos waiting);

}  // namespace fulcrum::runtime
