// The source of what the machine lets the run have: its processors, each thread's share of them, and a cgroup's quota.
#pragma once

#include "collect/machine.h"
#include "collect/source.h"

namespace fulcrum::collect {

class MachineWatch final : public Source {
public:
    explicit MachineWatch(Run& run);

    void follow(int pid, bool /*from_exec*/) override { pid_ = pid; }
    void step(Nanos now, bool has_drained) override;
    void flush(Nanos now) override;
    void finish(const RunEnd& end) override { flush(end.time); }

private:
    struct Seen {
        Nanos ran = 0;
        std::vector<uint32_t> allowed;
    };

    Run& run_;
    int pid_ = 0;
    recording::Machine machine_;
    Nanos next_poll_ = 0;
    std::unordered_map<int, Seen> threads_;  // By tid, at the last poll.
    std::optional<Quota> quota_;
    Nanos throttled_at_last_look_ = 0;
};

}  // namespace fulcrum::collect
