// The source of what gives steps their meaning: the stacks of their sites, the names of their channels and kernels, the
// loops that only poll, and the processors that the run had.
#pragma once

#include <unordered_set>

#include "collect/source.h"

namespace fulcrum::collect {

class StepContext final : public Source {
public:
    explicit StepContext(Run& run) : run_(run), recorder_(run.recorder) {}

    void follow(int pid, bool /*from_exec*/) override { pid_ = pid; }
    bool take(const RingEvent& event) override;
    void step(Nanos now, bool has_drained) override;
    void flush(Nanos now) override { write_run(now); }
    void finish(const RunEnd& end) override { write_run(end.time); }

private:
    void take(const RingEvent& from, const wire::SiteSeen& event, std::string_view frames);
    void take(const RingEvent& from, const wire::ChannelNamed& event, std::string_view name);
    void take(const RingEvent& from, const wire::KernelMet& event, std::string_view name);
    void take(const RingEvent& from, const wire::Sample& event, std::string_view frames);
    std::vector<uint32_t> processors() const;
    void write_run(Nanos end);

    Run& run_;
    Recorder& recorder_;
    int pid_ = 0;
    std::unordered_set<recording::Id> frames_checked_;
    std::unordered_set<uint32_t> sites_seen_;
    Nanos next_poll_ = 0;
    std::unordered_map<int, Nanos> ran_;                  // By tid, at the last poll.
    std::map<std::vector<uint32_t>, Nanos> time_by_set_;  // Of the processors that a thread was allowed.
};

}  // namespace fulcrum::collect
