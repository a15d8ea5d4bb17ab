// Checks that each program started in the run comes back with the runtime. One that does not is sampled from outside
// if it can be, and is named in a warning.
#pragma once

#include "collect/outside/outside_sampler.h"

namespace fulcrum::collect {

class ExecWatch {
public:
    ExecWatch(Recorder& recorder, Tasks& tasks, OutsideSampler& outside, bool causal)
        : recorder_(recorder), tasks_(tasks), outside_(outside), causal_(causal) {}

    void expect(const wire::Exec& exec, std::string path);
    void cancel(int pid) { expected_.erase(pid); }

    // Returns the processor time that the thread had used before its exec.
    Nanos arrived(int pid, Nanos now);

    void check(Nanos now);

    // For the launched program, which is still waiting to exec.
    void follow_from_exec(int pid, wire::ExecutableKind kind, const std::string& path, Nanos now);

    std::vector<int> expected_pids() const;

private:
    struct Expected {
        wire::Exec exec;
        std::string path;
    };

    void sample_from_outside(const Expected& program, bool from_exec, Nanos now);

    Recorder& recorder_;
    Tasks& tasks_;
    OutsideSampler& outside_;
    bool causal_;
    std::map<int, Expected> expected_;
    // A spawned child may arrive before its parent has told of it.
    std::map<int, Nanos> recent_arrivals_;
};

}  // namespace fulcrum::collect
