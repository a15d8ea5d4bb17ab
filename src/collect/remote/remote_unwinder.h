// Walks the stacks of other processes: from a copy that the kernel made, or in place while the thread is blocked.
#pragma once

#include "collect/registry/registry.h"
#include "wire/events.h"

namespace fulcrum::collect {

class RemoteUnwinder {
public:
    explicit RemoteUnwinder(Recorder& recorder) : recorder_(recorder) {}

    // `in` stands at the registers of a sample from PerfRings.
    Stack walk_sample(Process& process, int tid, unwind::Cursor in);
    // Of the last sample that was walked.
    const unwind::Registers& registers() const { return registers_; }
    // Empty if `still_blocked` says that the stack may have changed since `at` was read.
    std::optional<Stack> walk_blocked(Process& process, const Thread& thread, const BlockedAt& at,
                                      const std::function<bool()>& still_blocked);

private:
    class Space;
    class Codes;

    Stack name_frames(Process& process, const Space& space, unwind::Walk walk);

    Recorder& recorder_;
    unwind::Registers registers_;
    std::unique_ptr<unwind::RuleCache> cache_ = std::make_unique<unwind::RuleCache>();
    std::array<wire::Frame, wire::max_frames> frames_ = {};
};

}  // namespace fulcrum::collect
