// Counts a perf event in the run, and samples the stacks that cause it. All from outside.
#pragma once

#include "collect/metrics/pfm/event_codes.h"
#include "collect/remote/perf_rings.h"
#include "collect/remote/remote_unwinder.h"
#include "collect/source.h"

namespace fulcrum::collect {

// Throws Failure for one that this machine cannot count.
std::vector<EventCode> usable_events(const std::vector<std::string>& names);

class EventSampler final : public Source {
public:
    EventSampler(Run& run, const EventCode& code, recording::Id id);

    void follow(int pid, bool from_exec) override;
    // A ring holds a hundred or so of its samples.
    Nanos drain_interval() const override { return 2 * millisecond; }
    void drain(Nanos now) override;
    void flush(Nanos now) override;
    void finish(const RunEnd& end) override { flush(end.time); }

private:
    void take_sample(unwind::Cursor in, Nanos time);

    Recorder& recorder_;
    Registry& registry_;
    RemoteUnwinder& unwinder_;
    perf_event_attr attributes_;
    PerfRings rings_;
    recording::Event record_;
    uint64_t count_before_ = 0;
    // By tid. A thread's last samples are read after it has left the registry.
    std::unordered_map<int, std::shared_ptr<Track>> tracks_;
};

}  // namespace fulcrum::collect
