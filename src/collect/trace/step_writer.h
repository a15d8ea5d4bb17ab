// Writes one thread's calls, or its regions, as blocks of steps.
#pragma once

#include "recording/call_steps.h"
#include "recording/writer.h"

namespace fulcrum::collect {

// Where a thread has got to, and how much of that time was the profiler's.
struct ThreadClock {
    Nanos now = 0;
    uint64_t overhead = 0;  // Picoseconds, which wrap.
    uint32_t probe_cost = 0;

    // Without the profiler's time.
    Nanos own_time() const { return now - overhead / 1000; }
};

class StepWriter {
public:
    StepWriter(recording::Writer& writer, const ThreadClock& clock, recording::Id thread, bool of_regions)
        : writer_(writer), clock_(clock), block_{{}, thread, of_regions} {}

    // While it is off it follows the nesting but writes nothing.
    void set_on(bool on);
    bool is_on() const { return on_; }
    // Changes whenever it is turned on or off.
    uint32_t spell() const { return spell_; }

    void enter(recording::Id frame) {
        if (on_) add(static_cast<uint64_t>(recording::Step::enter) + frame);
        open_.push_back(frame);
    }

    // `how` is leave, cut, jump or suspend.
    void leave(recording::Step how) {
        if (on_) add(static_cast<uint64_t>(how));
        open_.pop_back();
    }

    // `ran` is empty for a call of which some was not recorded.
    void resume(recording::Id frame, Nanos began, std::optional<Nanos> ran);
    void annotate(recording::Annotation annotation);
    void flush();

    // For writing up to `count` steps directly, each of one probe, in place of `enter` and `leave`.
    struct Burst {
        char* steps;
        char* times;
    };
    bool is_caught_up() const { return on_ && clock_.overhead == overhead_ && clock_.now == time_; }
    Burst begin_burst(size_t count);
    void end_burst(Burst burst);
    void add_open(recording::Id frame) { open_.push_back(frame); }

private:
    void add(uint64_t step) {
        const uint64_t overhead = clock_.overhead - overhead_;
        if (!begun_ || overhead != clock_.probe_cost || steps_.size() >= recording::StepBuffer::capacity)
            return add_unusual(step);
        add_after_probe(step);
    }

    void add_after_probe(uint64_t step) {
        steps_.make_room();
        times_.make_room();
        steps_.add(step);
        times_.add(clock_.now - std::exchange(time_, clock_.now) + 1);
        overhead_ = clock_.overhead;
    }

    void add_unusual(uint64_t step);
    void begin_block();

    recording::Writer& writer_;
    const ThreadClock& clock_;
    bool on_ = false;
    bool begun_ = false;
    uint32_t spell_ = 0;
    Nanos time_ = 0;
    uint64_t overhead_ = 0;
    std::vector<recording::Id> open_;
    recording::StepBuffer steps_;
    recording::StepBuffer times_;
    recording::CallBlock block_;
};

}  // namespace fulcrum::collect
