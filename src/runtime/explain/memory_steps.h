// Steps on what threads share in memory: locks, conditions, semaphores, barriers and futexes.
#pragma once

#include <cerrno>

#include "runtime/explain/steps.h"
#include "wire/trace/kinds.h"

namespace fulcrum::runtime {

// The same in every process that shares it, and different in those that only have a copy.
uint64_t object_at(uint64_t address, bool is_shared);

// The steps of a call that takes or waits for `address`.
class TakeStep {
public:
    // False if it is free, and one of too many to record.
    static bool is_wanted(wire::OperationKind kind, uint64_t address);

    TakeStep(wire::OperationKind kind, uint64_t address, Site site);
    void end(int result);

private:
    uint64_t address_;
    CallStep step_;
};

// Before the call.
void note_giving(wire::OperationKind kind, uint64_t address, Site site, bool to_all);

// The templates stand apart from their wrappers, which can then end in a tail call in the other modes.
template <class Call>
[[gnu::noinline]] auto explain_taking(wire::OperationKind kind, uint64_t address, Call call, Site site) {
    if (!TakeStep::is_wanted(kind, address)) return call();
    TakeStep step(kind, address, site);
    const auto result = call();
    step.end(static_cast<int>(result));
    return result;
}

class AwaitStep {
public:
    AwaitStep(uint64_t condition, uint64_t mutex, Site site);
    void end(bool timed_out);

private:
    uint64_t condition_;
    CallStep step_;
};

template <class Call, class TimedOut>
[[gnu::noinline]] int explain_awaiting(uint64_t condition, uint64_t mutex, Call call, TimedOut timed_out, Site site) {
    AwaitStep step(condition, mutex, site);
    const int result = call();
    step.end(timed_out(result));
    return result;
}

template <class Call>
[[gnu::noinline]] long explain_futex_wait(uint64_t object, Call call, Site site) {
    CallStep step(StepKind::futex_wait, site, object);
    const long result = call();
    if (result < 0 && errno == ETIMEDOUT) step.flags |= step_flag::timed_out;
    step.end();
    return result;
}

}  // namespace fulcrum::runtime
