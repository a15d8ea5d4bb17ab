// Checks that each program started in the run comes back with the runtime. One that does not is sampled from outside
// if it can be, and is named in a warning.
#pragma once

#include "collect/options.h"
#include "collect/remote/remote_sampler.h"

namespace fulcrum::collect {

// What follows a program's name in a sentence.
const char* why_no_runtime(wire::ExecutableKind kind);

class ExecWatch {
public:
    ExecWatch(Recorder& recorder, Registry& registry, RemoteSampler& remote, const Options& options)
        : recorder_(recorder), registry_(registry), remote_(remote), options_(options) {}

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

    void sample_remotely(const Expected& program, bool from_exec, Nanos now);

    Recorder& recorder_;
    Registry& registry_;
    RemoteSampler& remote_;
    const Options& options_;
    std::map<int, Expected> expected_;
    // A spawned child may arrive before its parent has told of it.
    std::map<int, Nanos> recent_arrivals_;
};

}  // namespace fulcrum::collect
