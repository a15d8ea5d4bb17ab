// The source of the processor's counters, where it has some.
//
// Counters make each context switch dearer, most of all in a virtual machine. So they are open only in short bursts,
// and only for threads that compute without a break.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

class CounterReader final : public Source {
public:
    // Events that the user asked for need the counters themselves.
    explicit CounterReader(Run& run) : run_(run), is_off_(!run.options.events.empty()) {}

    void step(Nanos now, bool has_drained) override;

private:
    struct Group {
        recording::Id thread;
        Nanos opened_at;
        std::vector<Descriptor> events;
    };

    void begin_burst(Nanos now);
    void end_burst(Nanos now);
    void open_group(const Thread& thread);

    Run& run_;
    bool is_off_;
    Nanos next_change_ = 0;
    Nanos looked_at_ = 0;
    std::unordered_map<int, Schedule> schedules_;  // By tid, at the last look.
    std::vector<Group> groups_;
};

}  // namespace fulcrum::collect
