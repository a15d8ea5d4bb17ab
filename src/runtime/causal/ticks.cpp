#include "runtime/causal/ticks.h"

#include "runtime/causal/brackets.h"
#include "runtime/causal/delays.h"
#include "runtime/clock.h"
#include "runtime/trace/modules.h"

namespace fulcrum::runtime {
namespace {

void stamp_progress() {
    wire::ProgressTable& table = process.causal->progress;
    for (size_t i = 0; i < table.size(); ++i) {
        if (table.points[i].unstamped() == 0) continue;
        const Nanos time = now();
        table.points[i].stamp(time, ledger().global(time));
    }
}

void credit_tick(ThreadBlock& block, const CausalTick& tick, Nanos time) {
    Account& account = block.account;
    const wire::Experiment experiment = ledger().experiment();
    const wire::Targets targets = targets_of(block, {block.stacks[block.current_stack].data(), block.depth});
    report_counted(block, targets, tick.shares.user + tick.shares.kernel_here, 0);
    if (tick.shares.user != 0 && !account.waits_in_library) {
        account.last_targets = targets;
        account.advanced_since_tick = 0;
    }
    const bool is_timed_by_bracket = experiment.bracket != 0 && (account.brackets >> (experiment.bracket - 1) & 1) != 0;
    if (is_timed_by_bracket || !targets.has(experiment.target)) return;
    const Nanos weight = std::min(tick.shares.user, 2 * block.ticker.period()) + tick.shares.kernel_here;
    const Nanos repaid = std::min(weight, account.credit_advanced);
    account.credit_advanced -= repaid;
    credit(weight - repaid, experiment.percent, time);
}

}  // namespace

wire::Targets targets_of(const ThreadBlock& block, std::span<const unwind::Frame> stack) {
    wire::Targets found;
    if (block.account.waits_in_library) return found;
    add_region_targets(block.account, found);
    for (const unwind::Frame frame : stack) {
        const bool is_python = frame.module == unwind::python_module;
        const uint64_t key = is_python ? block.python.keys[code_of(frame)] : block.space.module_key(frame.module);
        const uint64_t address = is_python ? unwind::instruction_of(frame) : frame.address;
        if (frame.module != 0 && !process.causal->scope.add_targets_at(key, address, found)) break;
    }
    return found;
}

void report_counted(ThreadBlock& block, const wire::Targets& targets, Nanos running, Nanos waiting) {
    block.ring->write(wire::Counted{now(), running, waiting, block.account.brackets}, targets.all().data(),
                      targets.all().size_bytes());
}

void take_causal_tick(ThreadBlock& block, const CausalTick& tick) {
    constexpr uint64_t deepest_wrapper = 1024;
    Account& account = block.account;
    remove_throttled_probes();
    if (this_thread.is_outside) return;
    if (account.kept_from - tick.stack_pointer < deepest_wrapper) return stamp_progress();
    account.kept_from = 0;

    stop_bracket(block);
    const Nanos time = now();
    close_span(block, time);
    forgive_idleness(block, time, tick.ran);
    if (tick.shares.user + tick.shares.kernel_here != 0) credit_tick(block, tick, time);
    pay_debt(time, &block);
    leave_brackets_below(block, tick.stack_pointer);
    stamp_progress();
}

void end_causal_tick(ThreadBlock& block) {
    if (block.account.kept_from == 0) start_bracket(block);
    block.accounted_until = thread_processor_time();
    block.account.settled_at = now();
}

}  // namespace fulcrum::runtime
