#include "runtime/causal/timed_calls.h"

#include <sys/resource.h>

#include "runtime/causal/brackets.h"
#include "runtime/causal/ticks.h"
#include "runtime/clock.h"
#include "runtime/processor_x86_64.h"
#include "runtime/trace/processor_x86_64.h"

namespace fulcrum::runtime {
namespace {

// Anything shorter did not leave the processor.
constexpr Nanos shortest_wait = 5 * microsecond;
// A call that took this long is worth a walk before the next, so that it can be credited while it lasts.
constexpr Nanos slow_call = 50 * microsecond;
// About what a sleep overruns by.
constexpr Nanos shortest_sleep = 60 * microsecond;
constexpr Nanos longest_sleep = second;
constexpr Nanos frames_interval = 5 * millisecond;

long times_blocked() {
    rusage usage = {};
    raw_syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

struct Caller {
    ThreadBlock& block;
    unwind::Registers registers;
    wire::Targets& targets;
};

void walk_from(void* argument) {
    auto& [block, registers, targets] = *static_cast<Caller*>(argument);

    auto& frames = block.stacks[block.current_stack ^ 1];
    const size_t depth = walk_own_stack(block, registers, frames).depth;
    targets = targets_of(block, {frames.data(), depth});
    // A thread that only waits has no ticks from which the collector could learn of its code.
    if (const Nanos time = now(); time > block.account.frames_sent_at + frames_interval) {
        block.account.frames_sent_at = time;
        block.ring->write(wire::FramesMet{}, frames.data(), depth * sizeof(unwind::Frame));
    }
}

[[gnu::noinline]] void find_targets(ThreadBlock& block, wire::Targets& targets) {
    const InternalScope internal;
    Caller caller = {block, current_registers(), targets};
    fulcrum_call_on_stack(&caller, walk_from, block.handler_stack_top());
}

}  // namespace

TimedCall::TimedCall(Waker waker, int descriptor)
    : block_(experimenting_thread()), waker_(waker), descriptor_(descriptor) {
    if (block_ == nullptr) return;
    Account& account = block_->account;
    account.kept_from = reinterpret_cast<uint64_t>(this);
    if (has_descriptor()) waker_ = waker_of(descriptor, now());
    settled_at_ = begin_wait(has_descriptor() && (waker_ == Waker::run || waker_ == Waker::either));
    delay_before_ = ledger().delay_of(current_processor());
    is_walked_ = (waker_ == Waker::world && !has_descriptor()) || (account.slow_calls & slow_bit()) != 0;
    // The wrapper's own work comes with each call, so it counts as a part of it.
    began_ = settled_at_;
    used_before_ = thread_processor_time();
    if (is_walked_) find_targets(*block_, targets_);
    if (waker_ == Waker::disk) blocks_before_ = times_blocked();
    const bool waits_for_run = waker_ == Waker::run && has_descriptor();
    if (const wire::Experiment experiment = ledger().experiment();
        experiment.percent != 0 && targets_.has(experiment.target))
        open_span(*block_, began_, waits_for_run ? began_ + 2 * block_->ticker.period() : wire::Ledger::for_ever);
}

bool TimedCall::world_ended_wait(bool timed_out) const {
    // A call that was told not to wait may still have been preempted.
    if (timed_out) {
        const long blocks = times_blocked();
        if (std::exchange(block_->account.blocks_at_timeout, blocks) == blocks) return false;
    }
    switch (has_descriptor() ? waker_of(descriptor_, returned_at_) : waker_) {
        case Waker::world: return true;
        case Waker::disk: return times_blocked() != blocks_before_;
        case Waker::run: return timed_out;
        default: return timed_out || ((has_descriptor() || talks_to_world()) && !was_woken(settled_at_, returned_at_));
    }
}

// Calls that were not walked beforehand are sampled, once in each tick's worth of their time.
Nanos TimedCall::weigh(Nanos length) {
    Account& account = block_->account;
    account.slow_calls = length >= slow_call ? account.slow_calls | slow_bit() : account.slow_calls & ~slow_bit();
    if (is_walked_) return length;
    const Nanos period = process.control().period;
    account.uncounted_calls += length;
    const Nanos weight = account.uncounted_calls / period * period;
    account.uncounted_calls -= weight;
    if (weight != 0) find_targets(*block_, targets_);
    return weight;
}

void TimedCall::returned(bool timed_out, bool received) {
    // A signal handler may have forked or ended the recording meanwhile.
    if (block_ != experimenting_thread()) block_ = nullptr;
    if (block_ == nullptr || began_ == 0) return;
    returned_at_ = now();
    close_span(*block_, returned_at_);
    const Nanos length = returned_at_ - began_;
    worked_ = length < shortest_wait ? length : std::min(length, saturating_sub(thread_processor_time(), used_before_));
    const bool is_outside = length - worked_ >= shortest_wait && world_ended_wait(timed_out);
    if (received && waker_ == Waker::world) note_world_met();

    Nanos weight = weigh(is_outside ? length : worked_);
    if (weight != 0) {
        {
            const InternalScope internal;
            const Nanos running = is_outside ? std::min(weight, worked_) : weight;
            report_counted(*block_, targets_, running, weight - running);
        }
        weight += is_outside ? 0 : std::min(now() - returned_at_, slow_call);
    }
    const wire::Experiment experiment = ledger().experiment();
    const unsigned percent = weight != 0 && targets_.has(experiment.target) ? experiment.percent : 0;
    if (is_outside && experiment.check != wire::Check::pause_running && ledger().in_force(returned_at_)) {
        // A wait that began in an earlier phase is credited only for this one.
        const Nanos counted =
            std::min(weight, saturating_sub(returned_at_, ledger().phase_began()) + process.control().period);
        delay_ = std::max(delay_before_, ledger().oldest_debt()) + counted * percent / 100;
        ledger().raise_global(*delay_, returned_at_);
        *delay_ += std::exchange(block_->account.overslept, 0);
    } else if (percent != 0) {
        ledger().forgive_until(current_processor(), returned_at_ - worked_);
        credit(weight, percent, now());
    }
}

Nanos TimedCall::owed() const {
    if (!delay_) return 0;
    const Nanos time = now();
    if (time > returned_at_ + longest_sleep || !ledger().in_force(time) || !recording()) return 0;
    const Nanos debt = saturating_sub(ledger().global(time), *delay_ + (time - returned_at_));
    return debt >= shortest_sleep ? debt - shortest_sleep / 2 : 0;
}

// Asleep, since the wait that this lengthens left the processor to others.
bool TimedCall::pay_asleep() const {
    for (Nanos debt = 0; (debt = owed()) != 0;) {
        const timespec length = to_timespec(std::min(debt, longest_sleep));
        if (raw_syscall(SYS_nanosleep, &length, nullptr) != 0) return false;
    }
    return true;
}

void TimedCall::finish() {
    if (block_ == nullptr) return;
    if (delay_) {
        // What a sleep cannot pay exactly is left to the processor, or to the next wait.
        const Nanos time = now();
        const Nanos paid = *delay_ + (time - returned_at_);
        const Nanos global = ledger().global(time);
        block_->account.overslept = std::min(saturating_sub(paid, global), 4 * shortest_sleep);
        ledger().forgive_up_to(current_processor(), std::clamp(paid, saturating_sub(global, shortest_sleep), global));
        end_outside_wait(*block_);
    } else {
        end_wait(settled_at_, worked_);
    }
    block_->account.kept_from = 0;
}

}  // namespace fulcrum::runtime
