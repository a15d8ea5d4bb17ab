// The perf event that ticks one thread of the program.
//
// The collector holds it, so the program never has a descriptor of ours, and its ticks end with the collector.
#pragma once

#include "base/files.h"
#include "collect/registry/registry.h"
#include "wire/tick_source.h"

namespace fulcrum::collect {

class PerfTicks {
public:
    // Or stops, if the thread wants no event. Returns an error number, once, if the event is refused.
    int start(const Thread& thread, Nanos period, wire::PerfNotice& notice);
    // The thread goes back to its timer. A paused event is quick to start again.
    void pause(wire::PerfNotice& notice);

    // A fixed period can fall in step with the program's rounds, and then always sees the same parts of them.
    void count_sample() { ++samples_; }
    void vary(const Thread& thread, Nanos period, wire::PerfNotice& notice);

private:
    Descriptor event_;
    int signal_ = 0;
    bool is_refused_ = false;
    bool is_running_ = false;
    unsigned samples_ = 0;
};

}  // namespace fulcrum::collect
