#include "runtime/causal/delays.h"

#include "runtime/causal/brackets.h"
#include "runtime/clock.h"
#include "runtime/thread.h"

namespace fulcrum::runtime {
namespace {

// A longer gap between two looks at the clock means that the thread was off the processor.
constexpr Nanos longest_gap_while_running = 30 * microsecond;
// Signals are blocked during a pause, and at a speed-up of 100% the debt may grow as fast as it is paid.
constexpr Nanos longest_pause = 100 * millisecond;
// Less is not worth the system calls of a proper settlement.
constexpr Nanos small_debt = 10 * microsecond;
constexpr Nanos shortest_advance = 40 * microsecond;
constexpr Nanos longest_wake_up = 300 * microsecond;

Nanos own_debt() { return saturating_sub(global_delay(), ledger().delay_of(current_processor())); }

// Spins, because sleeping would let another thread use the pause. Returns the time spun.
Nanos spin(Nanos start, Nanos longest) {
    unsigned processor = current_processor();
    Nanos spun = 0;
    for (Nanos last = start;
         ledger().debt(processor, last) != 0 && ledger().in_force(last) && last < start + longest;) {
        const Nanos time = now();
        const unsigned before = std::exchange(processor, current_processor());
        if (processor != before || time - last > longest_gap_while_running) {
            // Unless another thread of the run has kept the account meanwhile.
            if (ledger().settled_at(processor) <= last ||
                ledger().settled_at(processor) + process.control().period < time)
                ledger().forgive_until(processor, time);
        } else {
            ledger().pay(processor, time - last, time);
            spun += time - last;
        }
        last = time;
    }
    if (spun != 0) ledger().count_spinning(processor, spun);
    return spun;
}

// A guess that the code of the last tick is still running. It is taken back from later ticks, so a wrong guess moves
// credit in time but never adds to it.
void advance_credit(ThreadBlock& block, Nanos time) {
    Account& account = block.account;
    const wire::Experiment experiment = ledger().experiment();
    if (experiment.bracket != 0 || time < account.advanced_at + shortest_advance ||
        !account.last_targets.has(experiment.target))
        return;
    account.advanced_at = time;
    const Nanos ran = block.split.since_tick() + saturating_sub(thread_processor_time(), block.accounted_until);
    const Nanos amount = std::min(saturating_sub(ran, account.advanced_since_tick),
                                  saturating_sub(block.ticker.period(), account.credit_advanced));
    account.advanced_since_tick += amount;
    account.credit_advanced += amount;
    forgive_idleness(block, time, ran);
    credit(amount, experiment.percent, time);
}

// The selected bracket must be stopped.
void settle(ThreadBlock& block, bool forgives_idleness) {
    const Nanos debt = own_debt();
    if (debt == 0) return;
    Nanos time = now();
    if (debt < small_debt) {
        block.accounted_until += spin(time, small_debt);
        if (own_debt() < small_debt / 10) return;
        time = now();
    }
    if (!ledger().in_force(time) || in_borrowed_memory()) return;
    const InternalScope internal;
    block.split.add(saturating_sub(thread_processor_time(), block.accounted_until));
    if (forgives_idleness) forgive_idleness(block, time, block.split.since_tick());
    pay_debt(time);
    block.accounted_until = thread_processor_time();
    block.account.settled_at = now();
}

}  // namespace

ThreadBlock* experimenting_thread() { return recording() && !this_thread.is_outside ? enabled_thread() : nullptr; }

Nanos global_delay() { return ledger().global(ledger().has_spans() ? now() : 0); }

void credit(Nanos weight, unsigned percent, Nanos time) {
    if (ledger().in_force(time)) ledger().credit(current_processor(), weight * std::min(percent, 100U) / 100, time);
}

void open_span(ThreadBlock& block, Nanos time, Nanos until) {
    close_span(block, time);
    if (ledger().in_force(time)) block.account.span = ledger().open_span(time, until);
}

void close_span(ThreadBlock& block, Nanos time) {
    if (block.account.span == 0) return;
    ledger().close_span(__atomic_exchange_n(&block.account.span, 0, __ATOMIC_RELAXED), time);
}

void forgive_idleness(const ThreadBlock& block, Nanos time, Nanos ran) {
    // Timers tick when the scheduler does, so a thread that is preempted has just settled.
    const Nanos unsettled = block.ticker.uses_perf() ? block.ticker.period() : 0;
    ledger().forgive_idleness(current_processor(), time, ran, reinterpret_cast<uint64_t>(block.ring), unsettled);
}

void pay_debt(Nanos start, const ThreadBlock* running_on) {
    spin(start, longest_pause);
    ledger().note_settled(current_processor(), now(),
                          running_on != nullptr ? reinterpret_cast<uint64_t>(running_on->ring) : 0);
}

void settle_debt() {
    ThreadBlock* block = experimenting_thread();
    // In the selected bracket the debt is the thread's own credit, not yet entered.
    if (block != nullptr && block->account.bracket_credited_until == 0) settle(*block, true);
}

void settle_both() { end_wait(begin_wait(false), UINT64_MAX); }

void settle_before_ending() {
    if (this_thread.state != ThreadState::enabled || !recording()) return;
    leave_brackets_below(*this_thread.block, UINT64_MAX);
    close_span(*this_thread.block, now());
    begin_wait();
}

Nanos begin_wait(bool may_wake_another) {
    ThreadBlock* block = experimenting_thread();
    if (block == nullptr) return 0;
    stop_bracket(*block);
    if (ledger().experiment().target != 0) advance_credit(*block, now());
    settle(*block, true);
    const Nanos time = now();
    if (may_wake_another && ledger().experiment().is_set()) ledger().note_hand_over(time);
    return time;
}

bool was_woken(Nanos began, Nanos time) {
    // It may have had to wait for a processor.
    constexpr Nanos longest_turn = 2 * millisecond;
    const Nanos hand_over = ledger().last_hand_over();
    return hand_over > began && time < hand_over + longest_turn;
}

// The time that it takes to wake is no shorter in a faster program, so it is paused like any other.
void end_wait(Nanos began, Nanos worked) {
    ThreadBlock* block = began != 0 ? experimenting_thread() : nullptr;
    if (block == nullptr) return;
    if (worked != UINT64_MAX && own_debt() != 0) {
        const Nanos time = now();
        const Nanos hand_over = ledger().last_hand_over();
        const bool is_recent = hand_over >= began && time < hand_over + longest_wake_up;
        ledger().forgive_until(current_processor(), std::min(time - worked, is_recent ? hand_over : time));
        settle(*block, false);
    }
    start_bracket(*block);
}

void end_outside_wait(ThreadBlock& block) {
    settle(block, false);
    start_bracket(block);
}

void forgive_start() {
    if (recording()) ledger().forgive_until(current_processor(), now());
}

void forgive_lock(bool spins) {
    ThreadBlock* block = experimenting_thread();
    if (block == nullptr || block->account.bracket_credited_until != 0 || own_debt() < small_debt) return;
    const Nanos time = now();
    const Nanos ran = saturating_sub(thread_processor_time(), block->accounted_until);
    if (spins || time > block->account.settled_at + ran + small_debt) ledger().forgive_until(current_processor(), time);
}

}  // namespace fulcrum::runtime
