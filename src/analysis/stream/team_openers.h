// An OpenMP worker's stack begins in the runtime. This finds the stack that opened its region, in the samples of the
// thread that did, which runs the same function.
#pragma once

#include "analysis/reader/recording.h"

namespace fulcrum::analysis {

// How far a stack has come, from its root.
struct TeamState {
    enum Stage : uint8_t { thread_start, program, runtime, region };

    Stage stage = thread_start;
    bool is_worker = false;
    recording::Id region_node = 0;  // The first of the region's own.
};

class TeamOpeners {
public:
    // Reads the samples once, if the recording has OpenMP.
    explicit TeamOpeners(Recording& recording);

    TeamState after(TeamState caller, recording::Id node, recording::Id frame) const;
    // Outermost first. Null if no opener was sampled in the function of `frame`.
    const std::vector<recording::Id>* frames_before(recording::Id thread, recording::Id frame, Nanos time) const;

private:
    enum class Kind : uint8_t { other, language, openmp };
    using Region = std::pair<uint32_t, recording::Id>;  // Pid and function.

    Region region_of(recording::Id thread, recording::Id frame) const;

    const Catalog& catalog_;
    ById<Kind> kinds_;  // By module.
    std::set<std::vector<recording::Id>> stacks_;
    std::map<Region, std::map<Nanos, const std::vector<recording::Id>*>> openers_;  // From each moment on.
};

}  // namespace fulcrum::analysis
