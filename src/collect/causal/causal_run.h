// The source of experiments: hands one run's events to the CausalMode, which outlasts the runs.
#pragma once

#include "collect/source.h"

namespace fulcrum::collect {

class CausalRun final : public Source {
public:
    explicit CausalRun(Run& run);

    void admit(const Process& process) override;
    bool take(const RingEvent& event) override;
    SharedRings plan_for(const Module& module, bool is_program, const Process& first) override;
    Nanos wake_for(std::vector<pollfd>& watched) const override;
    void step(Nanos now, bool has_drained) override;

private:
    template <class Count>
    bool take(const RingEvent& from, const Count& count, std::string_view targets);
    bool take(const RingEvent& from, const wire::FramesMet& event, std::string_view frames);
    bool take(const RingEvent& from, const wire::RegionMet& event, std::string_view name);
    bool take(const RingEvent& from, const wire::PythonCodeSeen& event, std::string_view code);
    bool take(const RingEvent& from, const wire::KernelMet& event, std::string_view name);

    Run& run_;
    CausalMode& mode_;
    Nanos next_step_ = 0;
};

}  // namespace fulcrum::collect
