// What happens at a tick: weigh it, walk the stack, write the sample, and in causal mode settle the ledger.
#include "runtime/tick_handler.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "cpu/runtime/context.h"
#include "runtime/causal/ticks.h"
#include "runtime/clock.h"
#include "runtime/descriptor_name.h"
#include "runtime/explain/steps.h"
#include "runtime/held_locks.h"
#include "runtime/process.h"
#include "runtime/program_signal.h"
#include "runtime/ring_waits.h"
#include "runtime/stack_switches.h"
#include "runtime/thread.h"

namespace fulcrum::runtime {
namespace {

struct Interruption {
    Tick tick;
    const ucontext_t* context;
};

void write_with_new_stack(ThreadBlock& block, wire::Sample& sample, const ucontext_t& context) {
    const auto& previous = block.stacks[block.current_stack];
    auto& frames = block.stacks[block.current_stack ^ 1];
    const unwind::Walk walk = walk_own_stack(block, registers_of(context), frames);

    size_t kept = 0;
    while (kept < std::min(walk.depth, block.depth) &&
           frames[walk.depth - 1 - kept] == previous[block.depth - 1 - kept]) {
        ++kept;
    }
    sample.kept_frames = static_cast<uint16_t>(kept);
    sample.walk_end = static_cast<uint8_t>(walk.end);

    if (!block.ring->write(sample, frames.data(), (walk.depth - kept) * sizeof(wire::Frame))) return;
    block.current_stack ^= 1;
    block.depth = walk.depth;
    block.walk_end = walk.end;
}

void write_with_previous_stack(ThreadBlock& block, wire::Sample& sample) {
    sample.kept_frames = static_cast<uint16_t>(block.depth);
    sample.walk_end = static_cast<uint8_t>(block.walk_end);

    block.ring->write(sample);
}

// The wall clock is cheaper to read, and never slower.
void charge_walk(ThreadBlock& block, const wire::Sample& sample) {
    const Nanos period = block.ticker.period();
    const bool may_be_slow = WalkBudget::is_slow(now() - sample.time, period);
    const Nanos cost = may_be_slow ? saturating_sub(thread_processor_time(), block.accounted_until) : 0;
    // Or the gap until the next tick would pass for time in the kernel.
    if (block.walks.charge(cost, period)) block.accounted_until += cost;
}

void report_new_name(ThreadBlock& block) {
    wire::ThreadName name = {};
    raw_syscall(SYS_prctl, PR_GET_NAME, name.data());
    if (name != block.name && block.ring->write(wire::ThreadRename{name})) block.name = name;
}

void write_glimpse(ThreadBlock& block, const wire::Sample& sample, const ucontext_t& context) {
    constexpr uint64_t most_descriptors = 1 << 20;
    const unwind::Registers registers = glimpse_of(context);
    const uint64_t descriptor = keeps_first_argument ? call_arguments(context)[0] : most_descriptors;
    DescriptorName name;
    if (sample.kernel_here != 0 && descriptor < most_descriptors && returns_from_system_call(context))
        name.read(static_cast<int>(descriptor));
    block.ring->write(
        wire::Glimpse{sample.time, registers, denormals_in(context), held_locks, current_processor(), name.is_address},
        name.bytes.data(), name.size);
}

// Timers alone give no gap between ticks by which to tell a fault from a long instruction.
bool faults_often(ThreadBlock& block) {
    constexpr Nanos longest_between = 10 * microsecond;
    rusage usage = {};
    raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    const FaultCount last = std::exchange(block.faults, {usage.ru_minflt + usage.ru_majflt, block.accounted_until});
    return (block.faults.count - last.count) * longest_between > block.faults.used - last.used;
}

Shares weigh(ThreadBlock& block, const Interruption& interruption, bool during_profiler) {
    const ucontext_t& context = *interruption.context;
    const bool is_timer = interruption.tick == Tick::timer;
    const bool in_system_call = is_timer && returns_from_system_call(context) && !during_profiler;
    if (!block.ticker.had_steady_perf()) {
        return block.split.timer_tick(in_system_call || (is_timer && process.control().wants_glimpses &&
                                                         may_return_from_fault(context) && faults_often(block)));
    }
    if (!is_timer) return block.split.user_tick(returns_from_unblocking(context) && !during_profiler);
    return block.split.kernel_probe(in_system_call || may_return_from_fault(context));
}

void take_sample(void* argument) {
    const Interruption& interruption = *static_cast<Interruption*>(argument);
    ThreadBlock& block = *this_thread.block;
    if (!recording()) return block.ticker.stop();

    const Nanos used = thread_processor_time();
    block.split.add(saturating_sub(used, std::exchange(block.accounted_until, used)));
    // One that came due while the last handler was pausing has nothing to tell.
    if (block.split.since_tick() < block.ticker.period() / 16 && interruption.tick != Tick::timer) return;
    // One that came due while a wrapper had signals blocked belongs to the code that ran before.
    const bool during_profiler = instruction_of(*interruption.context) == fulcrum_mask_restored;
    const Nanos pending_before = block.split.pending();
    const Shares shares = weigh(block, interruption, during_profiler);

    const uint64_t stack = registers_of(*interruption.context)[unwind::stack_pointer];
    const bool is_pause = process.causal != nullptr && falls_in_pause(block, stack);

    if (!is_pause && shares.user + shares.kernel_here + shares.kernel_elsewhere != 0) {
        wire::Sample sample = {now(),
                               used,
                               shares.user,
                               shares.kernel_here,
                               shares.kernel_elsewhere,
                               block.split.pending(),
                               shares.unsampled,
                               0,
                               0,
                               block.ticker.switches_often()};
        if ((block.walks.skips_walk() || during_profiler) && block.depth != 0) {
            write_with_previous_stack(block, sample);
        } else {
            if (process.control().wants_glimpses) write_glimpse(block, sample, *interruption.context);
            write_with_new_stack(block, sample, *interruption.context);
            charge_walk(block, sample);
        }
        report_new_name(block);
    }
    block.ticker.adjust(used, shares.kernel_here != 0 || block.split.pending() > pending_before, block.causal.turn,
                        block.split);
    if (explains()) end_flood_if_calm(block.steps);
    if (process.causal != nullptr && !is_pause) take_causal_tick(block, {stack, shares});
}

}  // namespace

void handle_tick_signal(int /*signal*/, siginfo_t* info, void* context) {
    Interruption interruption = {classify_tick(*info), static_cast<ucontext_t*>(context)};
    if (interruption.tick == Tick::none) return deliver_to_program(info, static_cast<ucontext_t*>(context));
    if (this_thread.state == ThreadState::enabled) {
        // The handler calls libc, which may be traced.
        const Tracing before = tracing;
        detach_writer();
        // The signal stack may be the program's, with little room to spare.
        fulcrum_call_on_stack(&interruption, take_sample, this_thread.block->handler_stack_top());
        tracing = before;
    }
    if (interruption.tick == Tick::timer) resume_ring_wait(*static_cast<ucontext_t*>(context));
}

}  // namespace fulcrum::runtime
