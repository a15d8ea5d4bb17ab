// Adds up blocks of calls, or of regions, in memory that does not depend on how many there are.
#pragma once

#include <span>

#include "analysis/rows.h"
#include "analysis/trace/call_paths.h"
#include "analysis/trace/histogram.h"
#include "recording/call_steps.h"

namespace fulcrum::analysis {

class CallTotals {
public:
    explicit CallTotals(Breakdown& breakdown) : breakdown_(breakdown), rows_(breakdown) {}

    Rows& rows() { return rows_; }

    void begin_recording(const Catalog& catalog);
    // Returns the time that the block's thread spent in calls.
    Nanos add(const recording::CallBlock& block, size_t thread_row);
    void end_thread(recording::Id thread);
    void mark_throttled(recording::Id frame) { breakdown_.functions[callee(frame).function].throttled = true; }
    void end_recording();
    void finish();

    uint64_t calls() const { return calls_; }
    Nanos overhead() const { return overhead_ / fine_per_nanosecond; }
    bool tree_is_cut() const { return paths_.is_full(); }

private:
    struct Callee {
        uint32_t function = 0;
        bool is_known = false;
        bool is_part = false;
    };

    struct Open {
        recording::Id frame;
        uint32_t function;
        uint32_t node;
        bool shares_node;  // With its caller, which is the same function.
        bool is_timed;     // Its beginning was seen, and it is a call of its own.
        Nanos began_at;
        Fine began;
        Fine in_callees;
        Fine earlier;  // Before its coroutine was last suspended.
    };

    // What changes at every step. It is copied out while a block is read, so that it can stay in registers.
    struct Position : CallClock {
        Open* top = nullptr;
    };

    struct Track {
        // Room for the open calls. The first stands for the thread itself, and is never left.
        std::vector<Open> open = {{0, UINT32_MAX}};
        Position at = {{}, open.data()};
        std::vector<std::pair<size_t, Annotation>> annotations;  // By depth.
        std::vector<uint32_t> jumped;                            // Functions that ended unseen at the last probe.
        size_t row = 0;

        std::span<Open> calls() { return {open.data() + 1, at.top + 1}; }
    };

    struct Totals {
        uint32_t depth = 0;
        Fine total = 0;
        Fine timed = 0;
        Nanos to_beat = 0;  // For a place among the slowest.
        Histogram durations;
    };

    Callee callee(uint64_t frame) {
        return frame < callees_.size() && callees_[frame].is_known ? callees_[frame] : define(frame);
    }
    Callee define(uint64_t frame);
    void blame_jumps(Track& track, Fine gap);
    void advance(Track& track, Position& at, uint64_t coded, Fine probe_cost);
    void enter(Track& track, Position& at, uint64_t frame, bool is_call, bool is_timed);
    void leave(Track& track, Position& at, recording::Step how);
    void keep_slow(Track& track, const Open& call, Nanos duration);
    void annotate(Track& track, size_t depth, const recording::Annotation& annotation) const;
    void count_depths(Track& track, int change);
    void read_steps(Track& track, const recording::CallBlock& block);
    void cut_open_calls(Track& track);

    Breakdown& breakdown_;
    Rows rows_;
    CallPaths paths_ = CallPaths(1'000'000);
    std::vector<Totals> totals_;
    uint64_t calls_ = 0;
    Fine overhead_ = 0;

    const Catalog* catalog_ = nullptr;

    std::vector<Callee> callees_;
    std::unordered_map<recording::Id, Track> tracks_;
};

}  // namespace fulcrum::analysis
