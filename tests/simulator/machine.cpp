#include "simulator/machine.h"

namespace fulcrum::simulator {

using wire::Doing;

struct Machine::Step {
    enum Kind : uint8_t {
        compute,
        act,
        spin,
        end_segment,
        wait_outside,
        pay_asleep,
        enter_credit,
        pause,
        begin_segment,
        carry_on
    };

    Kind kind;
    Operation operation = {};
    uint64_t site = 0;
    Doing doing = Doing::code;
};

struct Machine::Thread final : wire::AccountHost {
    Thread(Machine& own, size_t number) : machine(own), index(number) {}

    Nanos now() override { return machine.now_; }
    unsigned processor() override { return on; }
    Nanos processor_time() override { return worked + account.spun(); }
    Usage usage() override { return used; }
    void report(const wire::Sighting& sighting, const wire::Targets& targets) override {
        machine.profiler_->count(wire::Sighted{now(), sighting}, targets);
    }

    Machine& machine;
    size_t index;
    size_t next_operation = 0;
    std::deque<Step> steps;
    Nanos due = start;
    uint64_t spins_until = 0;

    unsigned on = 0;
    bool has_processor = false;
    Nanos worked = 0;
    Nanos since_tick = 0;
    bool has_tick = false;
    uint32_t running = 0;  // The target.
    bool is_pausing = false;
    bool is_polling = false;
    Usage used;

    bool is_open = false;
    wire::Account account;
    Nanos waited = 0;
    bool begins_requests = false;
};

namespace {

wire::Targets targets_of(uint32_t target) {
    wire::Targets targets;
    if (target != 0) targets.add(target);
    return targets;
}

}  // namespace

Machine::Machine(const Program& program, const Hardware& hardware, Profiler* profiler)
    : program_(program),
      hardware_(hardware),
      profiler_(profiler),
      random_(hardware.seed),
      processors_(hardware.processors) {
    if (profiler != nullptr) point_ = profiler->shared().progress.find_or_add("round");
    for (Processor& processor : processors_) processor.next_tick = start + random_() % hardware.tick;
    for (const unsigned count : program.semaphores) semaphores_.push_back({count});
    for (size_t i = 0; i < program.threads.size(); ++i) {
        threads_.push_back(std::make_unique<Thread>(*this, i));
        threads_[i]->on = i % hardware.processors;
        wake(*threads_[i], start);
    }
}

Machine::~Machine() = default;

void Machine::run_until(Nanos end) {
    while (!events_.empty() && events_.top().first <= end) {
        const auto [time, index] = events_.top();
        events_.pop();
        now_ = time;
        advance(*threads_[index]);
    }
    now_ = end;
}

double Machine::take_pace() {
    const Nanos time = last_visit_ - std::exchange(paced_from_, last_visit_);
    return static_cast<double>(time) / static_cast<double>(std::exchange(visits_, 0));
}

double Machine::latency() const { return static_cast<double>(in_flight_) / static_cast<double>(requests_); }

bool Machine::keeps_accounts() const {
    return profiler_ != nullptr && profiler_->shared().ledger.experiment().check != wire::Check::dark;
}

void Machine::advance(Thread& thread) {
    if (!thread.has_processor && !take_processor(thread)) return;
    if (profiler_ != nullptr && !std::exchange(thread.is_open, true))
        thread.account.open(thread, profiler_->shared().ledger, profiler_->shared().shares, thread.index + 1,
                            thread.index + 1, hardware_.tick);
    if (Processor& processor = processors_[thread.on]; now_ >= processor.next_tick) {
        // A little uneven, or ticks could fall in step with rounds that have no jitter.
        processor.next_tick = now_ + hardware_.tick * 15 / 16 + random_() % (hardware_.tick / 8);
        thread.has_tick = true;
        // A real pause is entered as it goes.
        if (thread.is_pausing && keeps_accounts()) thread.account.pause();
        // As in Linux, a thread that loses its processor at a tick gets the signal only when it runs again.
        if (!ready_.empty()) return leave_processor(thread), ready_.push_back(&thread);
    }
    if (std::exchange(thread.has_tick, false)) take_tick(thread);
    const Script& script = program_.threads[thread.index];
    do {
        if (!thread.steps.empty()) continue;
        const size_t next = thread.next_operation++ % script.size();
        plan(thread, script[next], 100 + 2 * next);
    } while (take_step(thread));
}

void Machine::plan(Thread& thread, const Operation& operation, uint64_t site) {
    std::deque<Step>& steps = thread.steps;
    const auto hand_over = [&](uint64_t at, Doing next, bool was_outside = false) {
        if (profiler_ == nullptr) return;
        steps.push_back({Step::end_segment, {}, at});
        if (was_outside) steps.push_back({Step::wait_outside, operation});
        steps.insert(steps.end(),
                     {{Step::pay_asleep}, {Step::enter_credit}, {Step::pause}, {Step::begin_segment, {}, at, next}});
    };
    if (operation.kind == Operation::work) {
        const double factor = hardware_.jitter != 0 ? std::max(0.0, 1 + hardware_.jitter * noise_(random_)) : 1;
        return steps.push_back({Step::compute, work(static_cast<Nanos>(factor * static_cast<double>(operation.length)),
                                                    operation.target)});
    }
    if (operation.kind == Operation::read_disk || operation.kind == Operation::spin_barrier)
        return steps.push_back({Step::act, operation});
    if (operation.kind >= Operation::visit)
        return hand_over(site, Doing::code), steps.push_back({Step::act, operation});
    if (keeps_accounts() && hardware_.hand_over_cost != 0)
        steps.push_back({Step::compute, work(hardware_.hand_over_cost)});
    hand_over(site, Doing::call);
    steps.push_back({Step::act, operation});
    hand_over(site + 1, Doing::code,
              operation.kind == Operation::sleep || operation.kind == Operation::sleep_until_due);
}

bool Machine::take_step(Thread& thread) {
    Step& step = thread.steps.front();
    wire::Account& account = thread.account;
    thread.is_pausing = false;
    const Nanos until_tick = processors_[thread.on].next_tick - now_;
    const bool is_spinning = step.kind == Step::spin && spin_arrivals_ < thread.spins_until;
    if (is_spinning || (step.kind == Step::compute && step.operation.length != 0)) {
        const Nanos length = std::min(is_spinning ? 2 * microsecond : step.operation.length, until_tick);
        step.operation.length -= is_spinning ? 0 : length;
        thread.running = step.operation.target;
        thread.is_polling = is_spinning;
        thread.worked += length;
        return occupy(thread, length), false;
    }
    if (const Nanos owed = step.kind == Step::pay_asleep && keeps_accounts() ? account.owed_alone() : 0)
        return block(thread), wake(thread, now_ + owed), false;
    if (const Nanos owed = step.kind == Step::pause && keeps_accounts() ? account.pause() : 0) {
        thread.is_pausing = true;
        return occupy(thread, std::min(owed, until_tick)), false;
    }

    const Step taken = step;
    thread.steps.pop_front();
    if (taken.kind == Step::act) return act(thread, taken.operation);
    if (!keeps_accounts()) return true;
    if (taken.kind == Step::end_segment) thread.waited = account.end_segment(taken.site).waited;
    if (taken.kind == Step::wait_outside && thread.waited != 0)
        count_sleep(thread, taken.operation.target, thread.waited);
    if (taken.kind == Step::enter_credit) account.enter_credit();
    if (taken.kind == Step::begin_segment) account.begin_segment(taken.site, taken.doing);
    if (taken.kind == Step::carry_on) account.carry_on();
    return true;
}

bool Machine::act(Thread& thread, const Operation& operation) {
    const auto mean = static_cast<double>(operation.length);
    const Nanos length =
        operation.is_random ? static_cast<Nanos>(mean * std::exponential_distribution<>()(random_)) : operation.length;
    switch (operation.kind) {
        case Operation::read_disk: ++thread.used.disk_reads; [[fallthrough]];
        case Operation::sleep: return block(thread), wake(thread, now_ + length), false;
        case Operation::sleep_until_due:
            thread.due += length;
            return thread.due <= now_ || (block(thread), wake(thread, thread.due), false);
        case Operation::post: {
            Semaphore& semaphore = semaphores_[operation.object];
            if (semaphore.waiters.empty()) return ++semaphore.count, true;
            wake(*semaphore.waiters.front(), now_ + hardware_.wake_up);
            return semaphore.waiters.pop_front(), true;
        }
        case Operation::wait: {
            Semaphore& semaphore = semaphores_[operation.object];
            if (semaphore.count != 0) return --semaphore.count, true;
            return semaphore.waiters.push_back(&thread), block(thread), false;
        }
        case Operation::barrier:
            if (at_barrier_.size() + 1 < threads_.size()) return at_barrier_.push_back(&thread), block(thread), false;
            for (Thread* other : std::exchange(at_barrier_, {})) wake(*other, now_ + hardware_.wake_up);
            return true;
        case Operation::spin_barrier:
            thread.spins_until = (spin_arrivals_++ / threads_.size() + 1) * threads_.size();
            return thread.steps.push_front({Step::spin}), true;
        default: return count_progress(thread, operation.kind), true;
    }
}

void Machine::count_progress(Thread& thread, Operation::Kind kind) {
    if (kind == Operation::begin_request) {
        thread.begins_requests = true;
        request_starts_.push_back(now_);
    } else {
        ++visits_;
        last_visit_ = now_;
    }
    if (kind == Operation::end_request) {
        ++requests_;
        in_flight_ += now_ - request_starts_.front();
        request_starts_.pop_front();
    }
    if (point_ == nullptr) return;
    const Nanos delay = profiler_->shared().ledger.global(now_);
    if (kind == Operation::begin_request) point_->begin_request(now_ - delay);
    if (kind == Operation::end_request) point_->end_request(now_ - delay);
    if (kind == Operation::visit) ++point_->visits;
    point_->stamp(now_, delay);
}

void Machine::take_tick(Thread& thread) {
    const Nanos weight = std::exchange(thread.since_tick, 0);
    if (profiler_ == nullptr || thread.is_pausing || weight == 0) return;
    const wire::Targets targets = targets_of(thread.running);
    profiler_->count(wire::Counted{now_, weight, 0, 0}, targets);
    // Otherwise the tick has come in the middle of a hand-over.
    const bool is_in_code =
        thread.steps.empty() || thread.steps.front().kind == Step::compute || thread.steps.front().kind == Step::spin;
    if (is_in_code && keeps_accounts() && thread.account.take_tick(targets, weight, thread.is_polling))
        thread.steps.insert(thread.steps.begin(),
                            {{Step::pay_asleep}, {Step::enter_credit}, {Step::pause}, {Step::carry_on}});
}

void Machine::count_sleep(Thread& thread, uint32_t target, Nanos length) {
    const wire::Targets targets = targets_of(target);
    profiler_->count(wire::Counted{now_, 0, length, 0}, targets);
    thread.account.waited_externally(thread.begins_requests, &targets, length);
}

void Machine::occupy(Thread& thread, Nanos length) {
    // The runtime takes a pause at a tick off the next tick's weight, and drops a tick that falls in any other.
    const bool is_after_tick = thread.is_pausing && thread.steps[1].kind == Step::carry_on;
    thread.since_tick += is_after_tick ? 0 : length;
    events_.emplace(now_ + length, thread.index);
}

void Machine::block(Thread& thread) {
    ++thread.used.blocks;
    leave_processor(thread);
}

void Machine::wake(Thread& thread, Nanos time) { events_.emplace(time, thread.index); }

// To the thread that has been ready for longest.
void Machine::leave_processor(Thread& thread) {
    thread.has_processor = false;
    processors_[thread.on].is_busy = !ready_.empty();
    if (ready_.empty()) return;
    Thread& next = *ready_.front();
    ready_.pop_front();
    next.on = thread.on;
    next.has_processor = true;
    wake(next, now_);
}

// The one that it had last, or else any that is idle.
bool Machine::take_processor(Thread& thread) {
    const auto idle = processors_[thread.on].is_busy ? std::ranges::find(processors_, false, &Processor::is_busy)
                                                     : processors_.begin() + thread.on;
    if (idle == processors_.end()) return ready_.push_back(&thread), false;
    idle->is_busy = thread.has_processor = true;
    if (idle->next_tick <= now_) idle->next_tick = now_ + 1 + random_() % hardware_.tick;
    thread.on = idle - processors_.begin();
    return true;
}

}  // namespace fulcrum::simulator
