// A function's source and machine code, with the time of each line and instruction.
#pragma once

#include "analysis/results/breakdown.h"

namespace fulcrum::analysis {

struct AnnotatedLine {
    uint32_t line = 0;
    std::string source;
    Times times = {};
};

struct AnnotatedInstruction {
    uint64_t address = 0;
    std::string text;
    CodePlace place;  // The innermost.
    std::string source;
    Nanos time = 0;
    uint32_t loop_depth = 0;
    uint32_t loops_begun = 0;
    uint32_t loops_ended = 0;
    std::string host = {};  // The function that it was inlined into, if any.
};

struct AnnotatedFunction {
    Function function;
    std::vector<AnnotatedLine> lines = {};
    std::vector<AnnotatedInstruction> instructions = {};
};

}  // namespace fulcrum::analysis
