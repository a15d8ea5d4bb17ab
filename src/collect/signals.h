// fulcrum outlives the program whatever signal comes, so that it can finish the recording, and passes signals on.
#pragma once

#include <functional>

#include "collect/launch/program.h"

namespace fulcrum::collect {

// Make it before any thread, so that all of them have the signals blocked.
class Signals {
public:
    // What `launcher` sends, it sends to the program too.
    explicit Signals(int launcher = 0);
    ~Signals();
    Signals(const Signals&) = delete;
    Signals& operator=(const Signals&) = delete;

    const Inheritance& inheritance() const { return inheritance_; }
    int descriptor() const { return arrivals_.get(); }

    // Passes on to `program`, unless that is 0, the signals that it has not had already. `in_run` knows the run's pids.
    void relay(int program, const std::function<bool(int)>& in_run, Nanos now);

    // Relays until the program has ended. `meanwhile` is called a few times a second.
    Ending wait_for(Program& program, const std::function<void()>& meanwhile);
    // How many signals have asked fulcrum to stop.
    unsigned interruptions() const { return interruptions_; }

private:
    int launcher_;
    Inheritance inheritance_ = {};
    Descriptor arrivals_;
    unsigned interruptions_ = 0;
    int held_signal_ = 0;
    Nanos held_until_ = 0;
};

}  // namespace fulcrum::collect
