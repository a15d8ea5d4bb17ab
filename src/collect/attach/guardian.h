// A second process, which does all that needs ptrace. It outlives fulcrum by as long as it takes to leave the program.
#pragma once

#include <vector>

#include "base/files.h"
#include "collect/attach/injection.h"

namespace fulcrum::collect {

class Guardian {
public:
    // It is forked, so make it before any thread, but after Signals. Throws Failure.
    explicit Guardian(const Injection& injection);
    ~Guardian();
    Guardian(const Guardian&) = delete;
    Guardian& operator=(const Guardian&) = delete;

    int pid() const { return pid_; }

    // Its answer is there to take when `descriptor` is readable.
    void ask_to_join(int pid, const wire::Ticket& ticket);
    int descriptor() const { return socket_.get(); }
    // Empty while there is none, "" for success, and otherwise why not.
    std::optional<std::string> answer(bool waits = false);

    // A process that has come by the runtime through a fork or an exec.
    void remember(int pid);

    // Once the shared memory is gone. Returns what could not be done, or "".
    std::string leave();

private:
    int pid_ = 0;
    Descriptor socket_;
};

}  // namespace fulcrum::collect
