// Processor time by line and by instruction, for the functions that `fulcrum annotate` is asked about.
#pragma once

#include "analysis/request.h"
#include "analysis/stream/machine_code.h"
#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class CodeTotals final : public Analysis {
public:
    CodeTotals(const Request& request, const Symbols& symbols) : request_(request), symbols_(symbols) {}

    Events begin_recording(const Recording& recording) override;
    void sample(const Sample& sample) override;
    // Wants the profile's functions and lines. Throws Failure if none has the name.
    void finish(Profile& profile) override;

private:
    void add_lines(const Breakdown& sampled, size_t function, AnnotatedFunction& found) const;
    void add_instructions(AnnotatedFunction& found) const;

    const Request& request_;
    const Symbols& symbols_;
    MachineCode code_;
    std::vector<Nanos> by_instruction_;
};

}  // namespace fulcrum::analysis
