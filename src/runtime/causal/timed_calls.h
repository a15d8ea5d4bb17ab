// System calls that may wait on the outside world. No thread of the run pays for such a wait, so the wrapper pays
// afterwards, asleep, what accrued meanwhile. It also credits the wait, if its caller is selected.
#pragma once

#include <cerrno>

#include "runtime/causal/channels.h"
#include "runtime/causal/delays.h"
#include "runtime/explain/call_steps.h"

namespace fulcrum::runtime {

// Lives in the wrapper's frame, and holds nothing that must be released.
class TimedCall {
public:
    static constexpr int no_descriptor = -1;

    // With a descriptor, `waker` is ignored.
    TimedCall(Waker waker, int descriptor, Site site);

    void returned(bool timed_out, bool received = false);
    // In place of that, before and after a call that gives a descriptor, or -1.
    void opens() const;
    void opened(int descriptor);

    // What is left to pay. For a timeout that is done by waiting again, so that the thread can still be woken.
    Nanos owed() const { return was_external_ ? owed_for_wait() : 0; }
    void was_woken_after_all() const;
    // False if a signal handler cut it short.
    bool pay_asleep() const;

    void finish() const;

private:
    bool has_descriptor() const { return descriptor_ != no_descriptor; }
    // Returns how long the call was blocked.
    Nanos end();
    bool world_ended_wait(bool timed_out) const;
    void count_external_wait(Nanos length);
    Nanos owed_for_wait() const;
    // A signal handler may have forked, ended the recording or handed over meanwhile.
    bool is_current() const;

    ThreadBlock* block_;
    Waker waker_;
    int descriptor_;
    Site site_;
    Nanos began_ = 0;
    uint32_t turn_ = 0;
    bool was_external_ = false;
};

inline constexpr auto never = [](auto&&...) { return false; };

// Apart from the wrappers, which can then end in a tail call in the other modes.
// `interrupt` makes the result that of a call which a signal ended, where the result has nothing else to tell.
template <class Call, class TimedOut, class Again, class Interrupt>
[[gnu::noinline]] auto timing(Waker waker, int descriptor, Call call, TimedOut timed_out, Again again,
                              Interrupt interrupt, Site site) {
    TimedCall timed(waker, descriptor, site);
    auto result = call();
    timed.returned(timed_out(result), descriptor != TimedCall::no_descriptor && result > 0);
    Nanos owed = timed.owed();
    for (; owed != 0 && timed_out(result) && again(owed, result); owed = timed.owed()) {
        if (!timed_out(result)) timed.was_woken_after_all();
    }
    const bool has_failed = waker == Waker::world ? result != 0 : static_cast<long>(result) == -1 && errno == EINTR;
    if (has_failed && !timed_out(result)) timed.was_woken_after_all();
    if (owed != 0 && !timed.pay_asleep()) interrupt(result);
    timed.finish();
    return result;
}

inline constexpr auto fails_with_signal = [](auto& result) {
    if (result == 0) result = -1, errno = EINTR;
};
inline constexpr auto sets_timeout = [](long result) { return result < 0 && errno == ETIMEDOUT; };
inline constexpr auto finds_nothing = [](int result) { return result == 0; };

template <class Call>
auto waiting_on(Waker waker, Call call, Site site = FULCRUM_SITE) {
    if (explains()) return explain_wait(waker == Waker::disk ? StepKind::disk : StepKind::poll, call, site);
    return process.causal == nullptr ? call()
                                     : timing(waker, TimedCall::no_descriptor, call, never, never, never, site);
}

template <class Call, class Interrupt>
auto sleeping(Call call, Interrupt interrupt, Site site = FULCRUM_SITE) {
    if (explains()) return explain_wait(StepKind::sleep, call, site);
    return process.causal == nullptr
               ? call()
               : timing(Waker::world, TimedCall::no_descriptor, call, never, never, interrupt, site);
}

template <class Call>
auto transferring(StepKind kind, int descriptor, Call call, Site site = FULCRUM_SITE) {
    if (explains()) return explain_transfer(kind, descriptor, call, site);
    return process.causal == nullptr ? call() : timing(Waker::run, descriptor, call, never, never, never, site);
}

// For `timing`, where `call` takes a length of time.
template <class Call>
auto again_for(Call call) {
    return [=](Nanos owed, auto& result) {
        const timespec more = to_timespec(owed);
        result = call(&more);
        return true;
    };
}

// `call` takes how much longer to wait, or null for the program's own timeout.
template <class Call>
int polling(Call call, Site site = FULCRUM_SITE) {
    if (explains())
        return explain_wait(
            StepKind::poll, [&] { return call(nullptr); }, site);
    if (process.causal == nullptr) return call(nullptr);
    return timing(
        Waker::either, TimedCall::no_descriptor, [&] { return call(nullptr); }, finds_nothing, again_for(call),
        fails_with_signal, site);
}

// `call` takes milliseconds.
template <class Call>
int polling_for(int timeout, Call call, Site site = FULCRUM_SITE) {
    if (explains())
        return explain_wait(
            StepKind::poll, [=] { return call(timeout); }, site);
    if (process.causal == nullptr) return call(timeout);
    if (timeout == 0)
        return waiting_on(
            Waker::run, [=] { return call(0); }, site);
    const auto again = [=](Nanos owed, int& result) {
        if (owed >= millisecond) result = call(static_cast<int>(owed / millisecond));
        return owed >= millisecond;
    };
    return timing(
        Waker::either, TimedCall::no_descriptor, [=] { return call(timeout); }, finds_nothing, again, fails_with_signal,
        site);
}

// `call` takes a length of time.
template <class Call, class TimedOut>
auto waiting_for(const timespec* length, Call call, TimedOut timed_out, Site site = FULCRUM_SITE) {
    return timing(
        Waker::run, TimedCall::no_descriptor, [=] { return call(length); }, timed_out, again_for(call), never, site);
}

// `call` takes a deadline, on any clock.
template <class Call, class TimedOut>
auto waiting_until(const timespec* deadline, Call call, TimedOut timed_out, Site site) {
    if (process.causal == nullptr || deadline == nullptr) return call(deadline);
    // Another thread may change or free it during the wait.
    Nanos until = from_timespec(*deadline);
    const auto again = [&](Nanos owed, auto& result) {
        const timespec later = to_timespec(until += owed);
        result = call(&later);
        return true;
    };
    return timing(
        Waker::run, TimedCall::no_descriptor, [=] { return call(deadline); }, timed_out, again, never, site);
}

}  // namespace fulcrum::runtime
