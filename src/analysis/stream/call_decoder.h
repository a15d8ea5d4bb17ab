// Turns blocks of steps into calls that are entered and left, and takes the profiler's time out of them.
#pragma once

#include "analysis/stream/decoder.h"
#include "recording/call_steps.h"

namespace fulcrum::analysis {

class CallDecoder {
public:
    explicit CallDecoder(const Decoding& decoding)
        : decoding_(decoding), index_(decoding.index), stacks_(index_.symbols().stacks) {}

    void take(const recording::CallBlock& block);
    // These leave the calls that are still open, each at the last moment of its thread.
    void end_thread(recording::Id thread);
    void finish();
    // Symbols::stacks has started again.
    void renew_stacks();

private:
    struct Open : Call {
        recording::Id frame = 0;
        bool is_part = false;
    };
    // What changes at every step. It is copied out while a block is read, so that it can stay in registers.
    struct Position {
        Nanos time = 0;
        FineTime clock = 0;
        FineTime debt = 0;  // Of the profiler's time, still to be taken out.
        Open* top = nullptr;
    };
    struct Track {
        recording::Id recorded_as = 0;
        std::span<Sink* const> told_of_entries;
        std::span<Sink* const> told_of_ends;
        // Room for the open calls. The first stands for the thread itself, and is never left.
        std::vector<Open> open;
        Position at;
        std::vector<Annotation> annotations;
        std::vector<uint32_t> depths_of_annotations;
        std::vector<uint32_t> ended_unseen;  // At the last probe.

        std::span<Open> calls() { return {open.data() + 1, at.top + 1}; }
    };

    Track& track_of(const recording::CallBlock& block);
    void read_steps(Track& track, const recording::CallBlock& block);
    void pass_probe(Track& track, Position& at, uint64_t coded_time, FineTime probe_cost);
    Open& push(Track& track, Position& at, uint64_t frame, bool is_new, bool is_timed);
    static void announce(const Track& track, const Open& call);
    static void leave(Track& track, Position& at, recording::Step how);
    static void leave_annotated(Track& track, Open& call);
    void tell_of_unseen_ends(Track& track, Nanos time) const;
    static void leave_all(Track& track);
    static Open* make_room(Track& track);
    void annotate(Track& track, uint32_t depth, const recording::Annotation& annotation) const;

    const Decoding& decoding_;
    SymbolIndex& index_;
    StackTree& stacks_;
    std::map<std::pair<uint32_t, bool>, Track> tracks_;  // By thread, and whether it is of regions.
};

}  // namespace fulcrum::analysis
