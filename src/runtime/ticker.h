// Interrupts one thread at intervals of its own processor time. Used only from that thread.
//
// A POSIX timer gives the first ticks. Once the collector has given the thread a perf event, that gives them, and the
// timer probes for kernel time.
#pragma once

#include "runtime/time_split.h"
#include "wire/tick_source.h"

namespace fulcrum::runtime {

// Changes only while no other thread runs.
inline constinit int tick_signal = wire::usual_tick_signal;

using wire::classify_tick;
using wire::Tick;

class Ticker {
public:
    bool start(wire::PerfNotice& notice, TimeSplit& split, Nanos least_until_first = 1);
    // The timer only.
    void stop();
    // Waits for the collector to stop the perf event. If `for_good`, the thread keeps to its timer from now on.
    void stop_perf_event(bool for_good);

    // First at each tick. False if the gap since the last tick tells nothing of kernel time, since no perf event
    // ticked steadily through it.
    bool had_steady_perf();

    // Takes up a change of source, and watches the rate of context switches. `hand_overs` is a running count, in a
    // causal run.
    void adjust(Nanos processor_time, bool saw_kernel, uint32_t hand_overs, TimeSplit& split);

    bool uses_perf() const { return uses_perf_; }
    bool switches_often() const { return switches_often_; }
    Nanos period() const { return period_; }

private:
    bool set_timer(Nanos first, Nanos interval);
    void arm_probe(bool slow);
    bool tick_by_timer(Nanos first);
    void watch_switch_rate(Nanos processor_time, uint32_t hand_overs);

    wire::PerfNotice* notice_ = nullptr;
    uint64_t notice_seen_ = 0;
    int tid_ = 0;
    int timer_ = 0;
    bool has_timer_ = false;
    bool has_news_ = false;
    bool uses_perf_ = false;
    bool shuns_perf_ = false;
    bool switches_often_ = false;
    bool probes_slowly_ = false;
    Nanos kernel_seen_at_ = 0;
    Nanos period_ = 0;
    Nanos rate_checked_at_ = 0;  // In processor time, and in real time.
    Nanos rate_checked_when_ = 0;
    uint32_t hand_overs_ = 0;
    long switches_ = 0;
};

}  // namespace fulcrum::runtime
