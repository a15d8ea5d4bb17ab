#include "runtime/delays.h"

#include "runtime/clock.h"
#include "runtime/thread.h"

namespace fulcrum::runtime {
namespace {

// A longer gap between two looks at the clock means that the thread was off the processor.
constexpr Nanos longest_gap_while_running = 30 * microsecond;
// Signals are blocked during a pause, and at a speed-up of 100% the debt may grow as fast as it is paid.
constexpr Nanos longest_pause = 100 * millisecond;
constexpr Nanos shortest_advance = 40 * microsecond;

// Spins, because sleeping would let another thread use the pause.
void pay_debt(wire::Ledger& ledger, Nanos start) {
    unsigned processor = current_processor();
    for (Nanos last = start; ledger.debt(processor) != 0 && ledger.in_force(last) && last < start + longest_pause;) {
        const Nanos time = now();
        const unsigned before = std::exchange(processor, current_processor());
        if (processor != before || time - last > longest_gap_while_running) {
            ledger.forgive_until(processor, time);
        } else {
            ledger.pay(processor, time - last);
        }
        last = time;
    }
}

void stamp_progress() {
    wire::ProgressTable& table = process.causal->progress;
    for (size_t i = 0; i < table.size(); ++i) {
        if (table.points[i].unstamped() != 0) table.points[i].stamp(now(), process.causal->ledger.global());
    }
}

void credit(wire::Ledger& ledger, wire::Experiment experiment, Nanos weight, Nanos time) {
    if (ledger.in_force(time))
        ledger.credit(current_processor(), weight * std::min(experiment.percent, 100U) / 100, time);
}

// The thread's processor time since its last tick, pauses left out.
Nanos run_since_tick(const ThreadBlock& block) {
    return block.split.since_tick() + saturating_sub(thread_processor_time(), block.accounted_until);
}

// A guess that the code of the last tick is still running. It is taken back from later ticks, so a wrong guess moves
// credit in time but never adds to it.
void advance_credit(ThreadBlock& block, wire::Ledger& ledger) {
    const wire::Experiment experiment = ledger.experiment();
    if (!block.last_targets.has(experiment.target)) return;
    const Nanos time = now();
    if (time < block.handed_over_at + shortest_advance) return;
    block.handed_over_at = time;
    const Nanos ran = run_since_tick(block);
    const Nanos amount = std::min(saturating_sub(ran, block.advanced_since_tick),
                                  saturating_sub(block.ticker.period(), block.credit_advanced));
    block.advanced_since_tick += amount;
    block.credit_advanced += amount;
    ledger.forgive_until(current_processor(), time - ran);
    credit(ledger, experiment, amount, time);
}

}  // namespace

void settle_at_tick(ThreadBlock& block, Nanos ran, Nanos weight) {
    wire::Ledger& ledger = process.causal->ledger;
    const Nanos time = now();
    ledger.forgive_until(current_processor(), time - ran);
    if (weight != 0) block.advanced_since_tick = 0;
    if (const wire::Experiment experiment = ledger.experiment(); block.last_targets.has(experiment.target)) {
        const Nanos repaid = std::min(weight, block.credit_advanced);
        block.credit_advanced -= repaid;
        credit(ledger, experiment, weight - repaid, time);
    }
    pay_debt(ledger, time);
    stamp_progress();
}

void settle_debt() {
    wire::Ledger& ledger = process.causal->ledger;
    ThreadBlock* block = enabled_thread();
    if (block == nullptr || ledger.debt(current_processor()) == 0 || !recording() || !ledger.in_force(now())) return;
    const InternalScope internal;
    const Nanos time = now();
    block->split.add(saturating_sub(thread_processor_time(), block->accounted_until));
    ledger.forgive_until(current_processor(), time - block->split.since_tick());
    pay_debt(ledger, time);
    block->accounted_until = thread_processor_time();
}

void settle_both() {
    if (ThreadBlock* block = enabled_thread()) advance_credit(*block, process.causal->ledger);
    settle_debt();
}

void forgive_wait() {
    wire::Ledger& ledger = process.causal->ledger;
    const unsigned processor = current_processor();
    if (ledger.debt(processor) != 0) ledger.forgive_until(processor, now());
}

Nanos before_transfer() {
    settle_both();
    return process.causal->ledger.experiment().target != 0 ? thread_processor_time() : 0;
}

void forgive_transfer(Nanos used_before) {
    wire::Ledger& ledger = process.causal->ledger;
    const unsigned processor = current_processor();
    if (used_before == 0 || ledger.debt(processor) == 0) return;
    ledger.forgive_until(processor, now() - saturating_sub(thread_processor_time(), used_before));
}

}  // namespace fulcrum::runtime
