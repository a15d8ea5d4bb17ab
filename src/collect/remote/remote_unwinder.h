// Walks the stacks of other processes: from a copy that the kernel made, or in place while the thread is blocked.
#pragma once

#include "collect/registry/registry.h"
#include "wire/session.h"

namespace fulcrum::collect {

class RemoteUnwinder {
public:
    RemoteUnwinder(Recorder& recorder, wire::PythonView python_view) : recorder_(recorder), python_view_(python_view) {}

    // `in` stands at the registers of a sample from PerfRings. Python's frames need its `time`, which must be recent.
    Stack walk_sample(Process& process, int tid, unwind::Cursor in, std::optional<Nanos> time = {});
    // Of the last sample that was walked.
    const unwind::Registers& registers() const { return registers_; }
    // Empty if `still_blocked` says that the stack may have changed since `at` was read.
    std::optional<Stack> walk_blocked(Process& process, const Thread& thread, const BlockedAt& at,
                                      const std::function<bool()>& still_blocked);

private:
    class Space;
    class Codes;

    unwind::Walk weave_python(Process& process, int own_tid, Space& space, unwind::Walk walk);
    unwind::Walk add_python_to_sample(Process& process, int tid, Nanos time, Space& space, unwind::Walk walk);
    Stack name_frames(Process& process, const Space& space, unwind::Walk walk);

    Recorder& recorder_;
    wire::PythonView python_view_;
    unwind::Registers registers_;
    std::unique_ptr<unwind::RuleCache> cache_ = std::make_unique<unwind::RuleCache>();
    std::array<wire::Frame, wire::max_frames> frames_ = {};
    std::array<uint64_t, wire::max_frames> stack_pointers_ = {};
};

}  // namespace fulcrum::collect
