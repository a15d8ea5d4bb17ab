// The source of samples: keeps each thread ticking, and records the stacks that the runtime walks at its ticks.
#pragma once

#include "collect/sample/perf_ticks.h"
#include "collect/source.h"

namespace fulcrum::collect {

class TickSampler final : public Source {
public:
    explicit TickSampler(Run& run);

    bool take(const RingEvent& event) override;
    void release(const ThreadRing& ring) override;
    // Gives each thread the source of ticks that suits it now.
    void step(Nanos now, bool has_drained) override;

private:
    struct Ticking {
        std::vector<std::pair<size_t, wire::Frame>> jit_frames;  // Of the last stack: depth and address.
        PerfTicks ticks;
        bool switches_often = false;
        wire::Glimpse glimpse = {};
        std::string descriptor;  // That came with it.
    };

    Ticking& state_of(const ThreadRing& ring);
    void choose_ticks(const ThreadRing& ring);
    bool take(const RingEvent& from, Thread& thread, const wire::ThreadStart& event, std::string_view rest);
    static bool take(const RingEvent& from, Thread& thread, const wire::ThreadEnd& event, std::string_view rest);
    bool take(const RingEvent& from, Thread& thread, const wire::Glimpse& event, std::string_view descriptor);
    bool take(const RingEvent& from, Thread& thread, const wire::Sample& event, std::string_view frames);
    bool take(const RingEvent& from, Thread& thread, const wire::Exec& event, std::string_view path);
    void update_stack(const RingEvent& from, Stack& stack, const wire::Sample& event, std::string_view frames);
    void count_switching(const Process& process, Nanos time);

    Run& run_;
    Recorder& recorder_;
    std::vector<Ticking> by_ring_;
    Nanos time_switching_often_ = 0;
    bool warned_of_switches_ = false;
};

}  // namespace fulcrum::collect
