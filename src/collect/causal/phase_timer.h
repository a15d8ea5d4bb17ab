// Measures one phase from progress visit to progress visit, after a warm-up.
#pragma once

#include "collect/causal/progress_watch.h"

namespace fulcrum::collect {

class PhaseTimer {
public:
    // The phase lasts for `length`, or longer while it waits for visits of the points that are active now.
    PhaseTimer(const ProgressWatch& progress, Nanos start, Nanos length, bool marks_often)
        : progress_(progress),
          awaited_(progress.active(start)),
          start_(start),
          length_(length),
          marks_often_(marks_often) {}

    // Returns when it next needs to be called, or nothing once the phase is over.
    std::optional<Nanos> step(Nanos now);

    // Takes a last mark of a phase that must end early.
    void cut_short() { mark(); }

    // The points that were visited often enough, with times counted from `origin`.
    std::vector<recording::PointMarks> finish(Nanos now, Nanos origin) const;

private:
    void mark();
    bool all_awaited_have(size_t marks) const;

    const ProgressWatch& progress_;
    std::vector<size_t> awaited_;
    Nanos start_;
    Nanos length_;
    bool marks_often_;  // Between the quarters too.
    Nanos next_mark_ = 0;
    unsigned quarters_marked_ = 0;
    std::vector<std::vector<recording::Mark>> marks_;  // By index in the table.
    std::map<size_t, Requests> after_warm_up_;
};

}  // namespace fulcrum::collect
