// The waits of one process's coroutines and greenlets.
#pragma once

#include <unordered_map>

#include "recording/records.h"
#include "recording/writer.h"

namespace fulcrum::collect {

class CallSites;

// Each goes by the activation of its innermost frame, or for a greenlet by that of its stack.
class Awaits {
public:
    Awaits(recording::Writer& writer, CallSites& sites) : writer_(writer), sites_(sites) {}

    void begin(uint32_t key, recording::Id thread, Nanos time);
    // Innermost first.
    void add_frame(uint32_t key, recording::Id frame);
    // Only the time from `recorded_since` counts.
    void end(uint32_t key, Nanos time, Nanos recorded_since);
    // Of a thread whose recording stops.
    void cut(recording::Id thread, Nanos time, Nanos recorded_since);
    void forget(recording::Id thread);

private:
    struct Wait {
        recording::Id thread = 0;
        Nanos began = 0;
        std::vector<recording::Id> frames = {};
    };

    void write(const Wait& wait, Nanos time, Nanos recorded_since, bool is_cut);

    recording::Writer& writer_;
    CallSites& sites_;
    std::unordered_map<uint32_t, Wait> waits_;
};

}  // namespace fulcrum::collect
