// Steps of system calls: on descriptors, on clocks and on children.
#pragma once

#include <sys/socket.h>

#include <cerrno>

#include "runtime/explain/steps.h"

namespace fulcrum::runtime {

// After these a number may stand for something else.
void forget_descriptor(int descriptor);
void forget_descriptors();

void note_close(int descriptor, Site site);
void note_socket_pair(const int* ends, Site site);

// A look at what a socket has is a wait for that, and takes nothing.
inline StepKind kind_of_receive(int flags) { return (flags & MSG_PEEK) != 0 ? StepKind::poll : StepKind::read; }

// A read, a write, an accept, or a wait for a disk.
class TransferStep {
public:
    TransferStep(StepKind kind, int descriptor, Site site);
    void end(long result);

private:
    int descriptor_;
    CallStep step_;
};

void end_connecting(CallStep& step, int descriptor, const sockaddr* address, socklen_t size, int result);
void end_opening(CallStep& step, int descriptor);

// The templates stand apart from their wrappers, which can then end in a tail call in the other modes.
template <class Call>
[[gnu::noinline]] auto explain_transfer(StepKind kind, int descriptor, Call call, Site site) {
    TransferStep step(kind, descriptor, site);
    const auto result = call();
    step.end(result);
    return result;
}

// For a sleep, a poll, or a wait for a signal or a disk.
template <class Call>
[[gnu::noinline]] auto explain_wait(StepKind kind, Call call, Site site) {
    CallStep step(kind, site);
    const auto result = call();
    const bool has_news = kind == StepKind::poll && result != 0;
    if (kind == StepKind::poll && result == 0) step.flags |= step_flag::timed_out;
    has_news ? step.end() : step.end_if_long();
    return result;
}

// `child_of` gives the pid that the result stands for. One below 1 is none.
template <class Call, class ChildOf>
[[gnu::noinline]] auto explain_reaping(Call call, ChildOf child_of, Site site) {
    CallStep step(StepKind::reap, site);
    const auto result = call();
    const int child = child_of(result);
    step.amount = child > 0 ? child : 0;
    if (child <= 0) step.flags |= step_flag::failed;
    child > 0 ? step.end() : step.end_if_long();
    return result;
}

template <class Call>
[[gnu::noinline]] auto explain_call(StepKind kind, Call call, Site site) {
    CallStep step(kind, site);
    const auto result = call();
    step.end();
    return result;
}

}  // namespace fulcrum::runtime
