// System calls that may take long or wait on the outside world. Ticks see neither, so the wrapper keeps the account:
// it credits the call if its caller is selected, and after such a wait it pays, asleep, what accrued meanwhile.
#pragma once

#include <cerrno>
#include <optional>

#include "runtime/causal/channels.h"
#include "runtime/causal/delays.h"

namespace fulcrum::runtime {

// Lives in the wrapper's frame, and holds nothing that must be released.
class TimedCall {
public:
    static constexpr int no_descriptor = -1;

    // With a descriptor, `waker` is ignored.
    TimedCall(Waker waker, int descriptor = no_descriptor);

    void returned(bool timed_out, bool received = false);

    // What is left to pay. For a timeout that is done by waiting again, so that the thread can still be woken.
    Nanos owed() const;
    void was_woken_after_all() { delay_.reset(); }
    // False if a signal handler cut it short.
    bool pay_asleep() const;

    void finish();

private:
    bool has_descriptor() const { return descriptor_ != no_descriptor; }
    bool world_ended_wait(bool timed_out) const;
    Nanos weigh(Nanos length);
    uint64_t slow_bit() const { return uint64_t{1} << (static_cast<unsigned>(descriptor_) % 64); }

    ThreadBlock* block_;
    Waker waker_;
    int descriptor_;
    bool is_walked_ = false;
    wire::Targets targets_;
    Nanos settled_at_ = 0;
    Nanos began_ = 0;
    Nanos used_before_ = 0;
    long blocks_before_ = 0;
    Nanos worked_ = 0;
    Nanos returned_at_ = 0;
    Nanos delay_before_ = 0;
    std::optional<Nanos> delay_;  // The thread's own, if the world ended the wait.
};

inline constexpr auto never = [](auto&&...) { return false; };

// Apart from the wrappers, which can then end in a tail call in the other modes.
// `interrupt` makes the result that of a call which a signal ended, where the result has nothing else to tell.
template <class Call, class TimedOut, class Again, class Interrupt = decltype(never)>
[[gnu::noinline]] auto timing(Waker waker, int descriptor, Call call, TimedOut timed_out, Again again,
                              Interrupt interrupt = never) {
    TimedCall timed(waker, descriptor);
    auto result = call();
    timed.returned(timed_out(result), descriptor != TimedCall::no_descriptor && result > 0);
    while (timed_out(result) && timed.owed() != 0 && again(timed.owed(), result)) {
        if (!timed_out(result)) timed.was_woken_after_all();
    }
    const bool has_failed = waker == Waker::world ? result != 0 : static_cast<long>(result) == -1 && errno == EINTR;
    if (has_failed && !timed_out(result)) timed.was_woken_after_all();
    if (!timed.pay_asleep()) interrupt(result);
    timed.finish();
    return result;
}

inline constexpr auto fails_with_signal = [](auto& result) {
    if (result == 0) result = -1, errno = EINTR;
};
inline constexpr auto sets_timeout = [](long result) { return result < 0 && errno == ETIMEDOUT; };
inline constexpr auto finds_nothing = [](int result) { return result == 0; };

template <class Call>
auto waiting_on(Waker waker, Call call) {
    return process.causal == nullptr ? call() : timing(waker, TimedCall::no_descriptor, call, never, never);
}

template <class Call, class Interrupt>
auto sleeping(Call call, Interrupt interrupt) {
    return process.causal == nullptr ? call()
                                     : timing(Waker::world, TimedCall::no_descriptor, call, never, never, interrupt);
}

template <class Call>
auto transferring(int descriptor, Call call) {
    return process.causal == nullptr ? call() : timing(Waker::run, descriptor, call, never, never);
}

template <class Call>
auto polling(Call call) {
    return process.causal == nullptr ? call()
                                     : timing(Waker::either, TimedCall::no_descriptor, call, finds_nothing, never);
}

// `call` takes milliseconds.
template <class Call>
int polling_for(int timeout, Call call) {
    if (process.causal == nullptr) return call(timeout);
    if (timeout == 0) return waiting_on(Waker::run, [=] { return call(0); });
    const auto again = [=](Nanos owed, int& result) {
        if (owed >= millisecond) result = call(static_cast<int>(owed / millisecond));
        return owed >= millisecond;
    };
    return timing(
        Waker::either, TimedCall::no_descriptor, [=] { return call(timeout); }, finds_nothing, again,
        fails_with_signal);
}

// `call` takes a length of time.
template <class Call, class TimedOut>
auto waiting_for(const timespec* length, Call call, TimedOut timed_out) {
    const auto again = [=](Nanos owed, auto& result) {
        const timespec more = to_timespec(owed);
        result = call(&more);
        return true;
    };
    return timing(
        Waker::run, TimedCall::no_descriptor, [=] { return call(length); }, timed_out, again);
}

// `call` takes a deadline, on any clock.
template <class Call, class TimedOut>
auto waiting_until(const timespec* deadline, Call call, TimedOut timed_out) {
    if (process.causal == nullptr || deadline == nullptr) return call(deadline);
    // Another thread may change or free it during the wait.
    Nanos until = from_timespec(*deadline);
    const auto again = [&](Nanos owed, auto& result) {
        const timespec later = to_timespec(until += owed);
        result = call(&later);
        return true;
    };
    return timing(
        Waker::run, TimedCall::no_descriptor, [=] { return call(deadline); }, timed_out, again);
}

}  // namespace fulcrum::runtime
