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
    void pay_asleep() const;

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

// Apart from the wrappers, which can then end in a tail call in the other modes.
template <class Call, class TimedOut, class Again>
[[gnu::noinline]] auto timing(Waker waker, int descriptor, Call call, TimedOut timed_out, Again again) {
    TimedCall timed(waker, descriptor);
    auto result = call();
    timed.returned(timed_out(result), descriptor != TimedCall::no_descriptor && result > 0);
    while (timed_out(result) && timed.owed() != 0 && again(timed.owed(), result)) {
        if (!timed_out(result)) timed.was_woken_after_all();
    }
    timed.pay_asleep();
    timed.finish();
    return result;
}

inline constexpr auto never = [](auto&&...) { return false; };
inline constexpr auto sets_timeout = [](long result) { return result < 0 && errno == ETIMEDOUT; };
inline constexpr auto finds_nothing = [](int result) { return result == 0; };

template <class Call>
auto waiting_on(Waker waker, Call call) {
    return process.causal == nullptr ? call() : timing(waker, TimedCall::no_descriptor, call, never, never);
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
    const auto again = [=](Nanos owed, int& result) {
        if (owed >= millisecond) result = call(static_cast<int>(owed / millisecond));
        return owed >= millisecond;
    };
    return timing(
        Waker::either, TimedCall::no_descriptor, [=] { return call(timeout); }, finds_nothing, again);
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
    if (process.causal == nullptr) return call(deadline);
    Nanos added = 0;
    const auto again = [&](Nanos owed, auto& result) {
        const timespec later = to_timespec(deadline->tv_sec * second + deadline->tv_nsec + (added += owed));
        result = call(&later);
        return true;
    };
    return timing(
        Waker::run, TimedCall::no_descriptor, [=] { return call(deadline); }, timed_out, again);
}

}  // namespace fulcrum::runtime
