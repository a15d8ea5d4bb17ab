// Runs a made-up program on made-up processors, in virtual time. Under a profiler each thread keeps a real account, at
// the same moments as the runtime does.
#pragma once

#include <deque>
#include <memory>
#include <queue>
#include <random>

#include "simulator/program.h"
#include "wire/causal/account.h"
#include "wire/session.h"

namespace fulcrum::simulator {

struct Hardware {
    unsigned processors = 2;
    Nanos tick = 4 * millisecond;  // Of the scheduler, and of the profiler.
    Nanos wake_up = 5 * microsecond;
    Nanos hand_over_cost = 0;  // Under a profiler.
    double jitter = 0;         // The standard deviation of each piece of work, as a share of it.
    uint32_t seed = 1;
};

// The collector's end of the rings.
class Profiler {
public:
    virtual wire::Causal& shared() = 0;
    virtual void count(const wire::Counted& counted, const wire::Targets& targets) = 0;
    virtual void count(const wire::Sighted& sighted, const wire::Targets& targets) = 0;

protected:
    ~Profiler() = default;
};

class Machine {
public:
    // Long after 0, as on a real clock.
    static constexpr Nanos start = 1000 * second;

    // `profiler` may be null.
    Machine(const Program& program, const Hardware& hardware, Profiler* profiler);
    ~Machine();

    void run_until(Nanos end);

    // Nanoseconds from one visit to the next, on average since the last call.
    double take_pace();
    // Nanoseconds from a request's begin to its end, on average since the start.
    double latency() const;

private:
    struct Step;
    struct Thread;
    struct Processor {
        bool is_busy = false;
        Nanos next_tick = 0;
    };
    struct Semaphore {
        unsigned count = 0;
        std::deque<Thread*> waiters = {};
    };

    void advance(Thread& thread);
    void plan(Thread& thread, const Operation& operation, uint64_t site);
    // Returns false if the thread is now busy or off its processor.
    bool take_step(Thread& thread);
    bool act(Thread& thread, const Operation& operation);
    void count_progress(Thread& thread, Operation::Kind kind);
    void take_tick(Thread& thread);
    void count_sleep(Thread& thread, uint32_t target, Nanos length);
    bool keeps_accounts() const;

    void occupy(Thread& thread, Nanos length);
    void block(Thread& thread);
    void wake(Thread& thread, Nanos time);
    void leave_processor(Thread& thread);
    bool take_processor(Thread& thread);

    Program program_;
    Hardware hardware_;
    Profiler* profiler_;
    wire::ProgressPoint* point_ = nullptr;
    std::mt19937 random_;
    std::normal_distribution<double> noise_;

    Nanos now_ = start;
    using Event = std::pair<Nanos, size_t>;
    std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
    std::vector<std::unique_ptr<Thread>> threads_;
    std::vector<Processor> processors_;
    std::deque<Thread*> ready_;
    std::vector<Semaphore> semaphores_;
    std::vector<Thread*> at_barrier_;
    uint64_t spin_arrivals_ = 0;

    uint64_t visits_ = 0;
    Nanos last_visit_ = start;
    Nanos paced_from_ = start;
    std::deque<Nanos> request_starts_;
    uint64_t requests_ = 0;
    Nanos in_flight_ = 0;
};

}  // namespace fulcrum::simulator
