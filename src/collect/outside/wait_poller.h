// Finds where threads wait, with no privilege and without disturbing them, from /proc.
#pragma once

#include "collect/outside/remote_unwinder.h"

namespace fulcrum::collect {

class WaitPoller {
public:
    WaitPoller(Recorder& recorder, Tasks& tasks, RemoteUnwinder& unwinder)
        : recorder_(recorder), tasks_(tasks), unwinder_(unwinder) {}

    // With many threads it skips turns, to stay within a small share of one processor.
    void poll_if_due(Nanos now, Nanos rest_per_work);

    void poll_all();

private:
    // False if the thread has gone.
    bool poll(Process& process, Thread& thread);
    enum class Sight : uint8_t { nothing, wait, fleeting_wait };
    Sight look_for_wait(Process& process, Thread& thread, const Schedule& schedule, Nanos now);

    Recorder& recorder_;
    Tasks& tasks_;
    RemoteUnwinder& unwinder_;
    Nanos next_poll_ = 0;
};

}  // namespace fulcrum::collect
