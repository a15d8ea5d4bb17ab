#include "runtime/delays.h"

#include "runtime/clock.h"
#include "runtime/thread.h"

namespace fulcrum::runtime {
namespace {

// A longer gap between two looks at the clock means that the thread was off the processor.
constexpr Nanos longest_gap_while_running = 30 * microsecond;
// Signals are blocked during a pause, and at a speed-up of 100% the debt may grow as fast as it is paid.
constexpr Nanos longest_pause = 100 * millisecond;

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

}  // namespace

void settle_at_tick(Nanos ran, uint32_t target, Nanos weight) {
    wire::Ledger& ledger = process.causal->ledger;
    const Nanos time = now();
    const unsigned processor = current_processor();
    ledger.forgive_until(processor, time - ran);
    const wire::Experiment experiment = ledger.experiment();
    if (target != 0 && target == experiment.target && ledger.in_force(time)) {
        ledger.credit(processor, weight * std::min(experiment.percent, 100U) / 100, time);
    }
    pay_debt(ledger, time);
    stamp_progress();
}

void settle_now() {
    wire::Ledger& ledger = process.causal->ledger;
    ThreadBlock* block = enabled_thread();
    if (block == nullptr) return;
    if (ledger.debt(current_processor()) != 0 && recording() && ledger.in_force(now())) {
        const InternalScope internal;
        const Nanos time = now();
        block->split.add(saturating_sub(thread_processor_time(), block->accounted_until));
        ledger.forgive_until(current_processor(), time - block->split.since_tick());
        pay_debt(ledger, time);
        block->accounted_until = thread_processor_time();
    }
}

void forgive_wait() {
    wire::Ledger& ledger = process.causal->ledger;
    const unsigned processor = current_processor();
    if (ledger.debt(processor) != 0) ledger.forgive_until(processor, now());
}

}  // namespace fulcrum::runtime
