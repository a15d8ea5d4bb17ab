// Counts a perf event in the run, and samples the stacks that cause it. All from outside.
#pragma once

#include "collect/metrics/pfm/event_codes.h"
#include "collect/outside/perf_rings.h"
#include "collect/outside/remote_unwinder.h"

namespace fulcrum::collect {

// Throws Failure for one that this machine cannot count.
std::vector<EventCode> usable_events(const std::vector<std::string>& names);

class EventSampler {
public:
    EventSampler(Recorder& recorder, Tasks& tasks, RemoteUnwinder& unwinder, const EventCode& code, recording::Id id);

    void follow(int pid, bool from_exec);
    void drain(Nanos now);
    void write_count(Nanos now);

private:
    void take_sample(unwind::Cursor in, Nanos time);

    Recorder& recorder_;
    Tasks& tasks_;
    RemoteUnwinder& unwinder_;
    perf_event_attr attributes_;
    PerfRings rings_;
    recording::Event record_;
    uint64_t count_before_ = 0;
    std::unordered_map<int, Track> tracks_;
};

}  // namespace fulcrum::collect
