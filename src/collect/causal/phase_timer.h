// Measures one phase from progress visit to progress visit, after a warm-up.
#pragma once

#include "recording/records.h"
#include "wire/progress.h"

namespace fulcrum::collect {

class PhaseTimer {
public:
    // The phase lasts for `length`, or longer while it waits for visits, but never beyond `longest`.
    // It waits only for the points in `awaited`.
    PhaseTimer(const wire::ProgressTable& table, std::vector<size_t> awaited, Nanos start, Nanos length, Nanos longest)
        : table_(table), awaited_(std::move(awaited)), start_(start), length_(length), longest_(longest) {}

    // Returns when it next needs to be called, or nothing once the phase is over.
    std::optional<Nanos> step(Nanos now);

    // Takes a last mark of a phase that must end early.
    void cut_short() { mark(); }

    // By index in the table. Times are on the monotonic clock.
    const std::vector<std::vector<recording::Mark>>& marks() const { return marks_; }

private:
    void mark();
    bool all_awaited_have(size_t marks) const;

    const wire::ProgressTable& table_;
    std::vector<size_t> awaited_;
    Nanos start_;
    Nanos length_;
    Nanos longest_;
    unsigned quarters_marked_ = 0;
    std::vector<std::vector<recording::Mark>> marks_;
};

}  // namespace fulcrum::collect
