// Turns blocks of steps into calls that are entered and left.
#pragma once

#include "analysis/events/symbol_index.h"
#include "analysis/trace/call_clock.h"

namespace fulcrum::analysis {

class CallReplay {
public:
    CallReplay(const Catalog& catalog, SymbolIndex& index, EventSink& sink)
        : catalog_(catalog), index_(index), sink_(sink) {}

    void add(const recording::CallBlock& block);
    // Leaves the calls that are still open, each at the last moment of its thread.
    void finish();

private:
    struct Open {
        Call call;
        recording::Id frame = 0;
        Nanos began = 0;  // On the clock that leaves the profiler out.
        size_t first_annotation = 0;
    };
    struct Lane {
        uint32_t thread = 0;
        recording::Id recorded_as = 0;
        bool of_regions = false;
        CallClock at;
        Nanos counted = 0;
        std::vector<Open> open;
        std::vector<Annotation> annotations;

        Nanos take_spent();
    };

    void enter(Lane& lane, uint64_t frame, bool is_new);
    void leave(Lane& lane);
    void annotate(Lane& lane, const recording::Annotation& annotation) const;

    const Catalog& catalog_;
    SymbolIndex& index_;
    EventSink& sink_;
    std::map<std::pair<uint32_t, bool>, Lane> lanes_;
};

}  // namespace fulcrum::analysis
