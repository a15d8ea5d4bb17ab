// The source of what gives steps their meaning: the stacks of their sites, the names of their channels and kernels, and
// the processors that the run had.
#pragma once

#include <unordered_set>

#include "collect/source.h"

namespace fulcrum::collect {

class StepContext final : public Source {
public:
    explicit StepContext(Run& run) : run_(run), recorder_(run.recorder) { recorder_.symbolizer().postpone_lines(); }

    void follow(int pid, bool /*from_exec*/) override { pid_ = pid; }
    bool take(const RingEvent& event) override;
    void flush(Nanos now) override { write_run(now, false); }
    void finish(const RunEnd& end) override { write_run(end.time, true); }

private:
    void take(const RingEvent& from, const wire::SiteSeen& event, std::string_view frames);
    void take(const RingEvent& from, const wire::ChannelNamed& event, std::string_view name);
    void take(const RingEvent& from, const wire::KernelMet& event, std::string_view name);
    std::vector<uint32_t> processors() const;
    void write_run(Nanos end, bool is_last);

    Run& run_;
    Recorder& recorder_;
    int pid_ = 0;
    size_t channels_named_ = 0;
    size_t requests_told_ = SIZE_MAX;
    std::unordered_set<uint32_t> sites_seen_;
};

}  // namespace fulcrum::collect
