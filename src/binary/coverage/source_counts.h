// The functions, lines, blocks and branches of a module's sources, each with the formula for how often it ran.
#pragma once

#include <deque>

#include "binary/coverage/flow_probes.h"
#include "binary/source_layout.h"

namespace fulcrum::binary {

struct CountedLine {
    uint32_t file;
    uint32_t line;
    Count count;
};

struct CountedBranch {
    uint32_t file;
    uint32_t line;
    Count taken;
    Count not_taken;
};

// One instance of a function in machine code. Those with the same shape have the same code, in any module.
struct CountedCopy {
    uint64_t shape = 0;
    std::vector<CountedLine> blocks;
    std::vector<CountedBranch> branches;
};

struct CountedFunction {
    std::string name;
    uint32_t file = 0;  // 0 if there are no line tables for it.
    uint32_t line = 0;
    Count calls = unknown_count;
    std::vector<CountedLine> lines;
    std::vector<CountedCopy> copies;
};

// Nothing that is in it has an unknown count.
struct SourceCounts {
    std::vector<CountedFunction> functions;
    std::vector<CountedLine> unmeasured_lines;
    size_t unmeasured_branches = 0;
};

class SourceCounter {
public:
    struct Choice {
        // For a function that the debug info does not describe. "" leaves it out.
        std::function<std::string(const Part&, bool has_lines)> name_of;
        std::function<bool(const std::string& name)> is_excluded_name;
        // Its code is not touched, even for a neighbour's sake.
        std::function<bool(const Part&)> is_excluded;
    };

    SourceCounter(const CodeMap& map, SourceLayout& layout, Formulas& formulas, const Choice& choice);

    // The name of one of the functions that have code in `part`, or null if none is wanted.
    const std::string* wanted_in(const Part& part) const;

    // False if the function got no probe at its entry, though it needs one.
    bool count(const Part& part, FlowProbes& probes);
    SourceCounts finish();

private:
    class FunctionCounter;

    struct Gathered {
        CountedFunction function;
        std::vector<Count> entries;
        std::vector<Count> signs;  // That it ran, where an entry may not show it.
    };

    std::span<const SourceLayout::Row> rows_in(const AddressRange& range) const;
    void describe(const Part& part);
    Gathered& gathered_for(const SourceLayout::Instance& instance);

    const CodeMap& map_;
    SourceLayout& layout_;
    Formulas& formulas_;
    const Choice& choice_;
    std::deque<SourceFunction> undescribed_;
    std::vector<std::vector<uint32_t>> instances_by_part_;
    std::map<std::tuple<uint32_t, uint32_t, std::string_view>, Gathered> functions_;
    size_t unmeasured_branches_ = 0;
};

}  // namespace fulcrum::binary
