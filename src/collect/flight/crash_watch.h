// Makes an incident of the crash of a process that the recording outlives, such as a server's worker.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

class CrashWatch final : public Source {
public:
    explicit CrashWatch(Run& run) : run_(run) {}

    void follow(int pid, bool /*from_exec*/) override { last_to_end_ = run_.options.wait_children ? 0 : pid; }
    void admit(const Process& process) override { watch(process.pid); }
    void step(Nanos now, bool has_drained) override;

private:
    void watch(int pid);

    Run& run_;
    int last_to_end_ = 0;
    std::map<int, Descriptor> pidfds_;  // Empty for one that has ended.
};

}  // namespace fulcrum::collect
