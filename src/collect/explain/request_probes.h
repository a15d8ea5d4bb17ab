// The source of requests: has the functions and regions that --latency names tell when they begin and end. They are
// found and patched as in a causal run.
#pragma once

#include "collect/causal/probes.h"
#include "collect/source.h"

namespace fulcrum::collect {

class RequestProbes final : public Source {
public:
    // Throws Failure for a name that is malformed, or for too many.
    static void check(const ExplainOptions& options);

    explicit RequestProbes(Run& run);

    bool take(const RingEvent& event) override;
    SharedRings plan_for(const Module& module, bool is_program, const Process& first) override;
    void finish(const RunEnd& end) override;

private:
    Run& run_;
    CausalOptions options_;
    Selection selection_{options_};
    Probes probes_{options_, selection_};
};

}  // namespace fulcrum::collect
