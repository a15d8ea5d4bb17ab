#include "runtime/causal/ticks.h"

#include "runtime/causal/delays.h"
#include "runtime/causal/zones.h"
#include "runtime/clock.h"
#include "runtime/trace/modules.h"

namespace fulcrum::runtime {

wire::Targets targets_of(const ThreadBlock& block, std::span<const wire::Frame> stack) {
    wire::Targets found;
    if (block.causal.waits_in_library) return found;
    add_region_targets(block.causal, found);
    bool is_placed = false;
    for (const wire::Frame frame : stack) {
        if (wire::is_interpreted_java(frame)) continue;
        const bool is_python = frame.module == wire::python_module;
        const uint64_t key = is_python ? block.python.keys[code_of(frame)] : block.space.module_key(frame.module);
        const uint64_t address = is_python ? wire::instruction_of(frame) : frame.address;
        if (frame.module != 0 && !process.causal->scope.add_targets_at(key, address, found, is_placed)) break;
    }
    return found;
}

void report_counted(ThreadBlock& block, const wire::Targets& targets, Nanos running, Nanos waiting) {
    block.ring->write(wire::Counted{now(), running, waiting, block.causal.zones}, targets.all().data(),
                      targets.all().size_bytes());
}

bool falls_in_pause(ThreadBlock& block, uint64_t stack_pointer) {
    return is_account_kept(block, stack_pointer) && block.causal.is_pausing;
}

void take_causal_tick(ThreadBlock& block, const CausalTick& tick) {
    Participant& thread = block.causal;
    remove_throttled_probes();
    if (this_thread.is_exempt) return;
    const Nanos weight = tick.shares.user + tick.shares.kernel_here;
    const std::span stack(block.stacks[block.current_stack].data(), block.depth);
    const bool is_polling = !stack.empty() && wire::is_in_module(stack[0]) &&
                            process.causal->scope.is_polling(block.space.module_key(stack[0].module), stack[0].address);
    const wire::Targets targets = is_polling ? wire::Targets() : targets_of(block, stack);
    if (weight != 0) report_counted(block, targets, weight, 0);
    if (is_account_kept(block, tick.stack_pointer)) return;
    abandon_hand_over();

    thread.account.set_period(block.ticker.period());
    const Nanos spun_before = thread.account.spun();
    if (experimenting_thread() != nullptr && thread.account.take_tick(targets, weight, is_polling)) {
        const Keeping keeping(thread);
        ++thread.turn;
        settle(block);
        thread.account.carry_on();
    } else {
        const Nanos time = now();
        process.causal->progress.stamp(time, ledger().global(time));
    }
    if (!std::exchange(thread.is_in_probe, false)) leave_zones_below(block, tick.stack_pointer);
    block.accounted_until += thread.account.spun() - spun_before;
}

}  // namespace fulcrum::runtime
