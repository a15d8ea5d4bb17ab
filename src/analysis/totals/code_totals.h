// Processor time by line and by instruction, for the functions that `fulcrum annotate` is asked about.
#pragma once

#include "analysis/request.h"
#include "analysis/totals/analysis.h"

namespace fulcrum::analysis {

class CodeTotals final : public Analysis {
public:
    CodeTotals(const Request& request, const Symbols& symbols) : request_(request), symbols_(symbols) {}

    Events begin_recording(const Recording& recording) override;
    void sample(const Sample& sample) override;
    void end_recording(const Recording& recording) override;
    // Wants the profile's functions and lines. Throws Failure if none has the name.
    void finish(Profile& profile) override;

private:
    struct Instruction {
        AnnotatedInstruction shown;
        std::vector<CodePlace> functions;  // Innermost first, each with its own first line.
    };
    struct Code {
        std::string module;
        std::vector<Instruction> instructions;
    };

    static Code read(const Catalog& catalog, const recording::Listing& listing);
    void add_lines(const Breakdown& sampled, size_t function, AnnotatedFunction& found) const;
    void add_instructions(AnnotatedFunction& found) const;

    const Request& request_;
    const Symbols& symbols_;
    std::unordered_map<recording::Id, Nanos> by_frame_;
    std::map<std::tuple<std::string, std::string, uint64_t>, Code> code_;  // By path, build and address.
};

}  // namespace fulcrum::analysis
