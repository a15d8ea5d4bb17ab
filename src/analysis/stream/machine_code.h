// The machine code that the recordings hold, as one list of instructions. Code that several of them have is there once.
#pragma once

#include <optional>
#include <unordered_map>

#include "analysis/reader/listing_index.h"
#include "analysis/results/annotation.h"

namespace fulcrum::analysis {

class MachineCode {
public:
    // What a stretch of instructions was compiled from.
    struct Origin {
        // Both innermost first: its lines, and the first lines of their functions.
        std::vector<CodePlace> places;
        std::vector<CodePlace> functions;
        std::string source;
    };
    struct Instruction {
        AnnotatedInstruction shown;  // Without what the origin has.
        uint32_t origin = 0;
    };
    // The instructions of one function, with all that was inlined into it.
    struct Body {
        std::string module;
        uint32_t first = 0;
        uint32_t end = 0;
    };
    using Bodies = std::map<std::tuple<std::string, std::string, uint64_t>, Body>;  // By path, build and address.

    // The catalog must last as long as its frames are asked about.
    void begin_recording(const Catalog& catalog);
    std::optional<uint32_t> instruction_of(recording::Id frame);

    const std::vector<Instruction>& instructions() const { return instructions_; }
    const Origin& origin_of(const Instruction& instruction) const { return origins_[instruction.origin]; }
    const Bodies& bodies() const { return bodies_; }

private:
    Body read(const Catalog& catalog, const recording::Listing& listing);

    std::vector<Instruction> instructions_;
    std::vector<Origin> origins_ = {{}};
    Bodies bodies_;
    std::optional<ListingIndex> index_;
    std::map<const recording::Listing*, const Body*> by_listing_;
    std::unordered_map<recording::Id, std::optional<uint32_t>> by_frame_;
};

}  // namespace fulcrum::analysis
